"""`vedette allow`"""

import re
import time

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, say
from vedette_schema.intel import NewOverride
from vedette_schema.wire import Timestamp

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@click.command()
@click.argument("value")
@click.option("--reason", required=True, help="Why it must not be blocked.")
@click.option("--for", "duration", help="How long, such as 30m, 24h or 7d.  [default: for ever]")
def allow(value: str, reason: str, duration: str | None) -> None:
    """Keep an indicator off every list, whatever is reported.

    A range covers its addresses, and a domain its subdomains.
    """
    expires_at = None if duration is None else Timestamp.of(time.time() + _seconds(duration))
    with connect() as vedette:
        entry = vedette.intel.allow(NewOverride(value, reason, expires_at))
    row = (entry.value, entry.type, entry.affected, str(entry.expires_at or "never"), entry.id)
    print_table(("Value", "Type", "Affected", "Ends", "Id"), [row])
    for warning in entry.warnings:
        say(warning)


def _seconds(duration: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,4}) ?([smhdw])", duration.strip())
    if not found:
        raise click.BadParameter("expected a number and s, m, h, d or w", param_hint="--for")
    return int(found[1]) * SECONDS[found[2]]
