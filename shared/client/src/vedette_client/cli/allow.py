"""`vedette allow`"""

import re
import time
from typing import NamedTuple

import click

from vedette_client import ApiError, Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, say, warn
from vedette_schema.blocks import AllowedDetail, NewAllowance
from vedette_schema.intel import CreatedOverride, NewAllowlistEntry
from vedette_schema.wire import Timestamp

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class _Outcome(NamedTuple):
    entry: CreatedOverride | AllowedDetail
    effect: str
    warnings: list[str]


@click.command()
@click.argument("value")
@click.option("--reason", required=True, help="Why it must not be blocked.")
@click.option("--for", "duration", help="How long, such as 30m, 24h or 7d.  [default: for ever]")
@click.option("--confirm", is_flag=True, help="Mean it, for a public suffix or a very wide range.")
@click.option("--disclose", is_flag=True, help="Mean it, though it shows a marked value to others.")
def allow(value: str, reason: str, duration: str | None, confirm: bool, disclose: bool) -> None:
    """Keep an indicator off intel's lists and out of fleet's blocks.

    A range covers its addresses, and a domain its subdomains.
    """
    expires_at = None if duration is None else Timestamp.of(time.time() + _seconds(duration))
    entry = NewAllowlistEntry(value, reason, expires_at, confirm, disclose)
    outcomes: dict[str, _Outcome] = {}
    failures: list[ApiError] = []
    with connect() as vedette:
        if not (vedette.knows("intel") or vedette.knows("fleet")):
            raise ApiError.not_configured("no address is known for intel or fleet")
        for service, allow_on in (("intel", _on_intel), ("fleet", _on_fleet)):
            if not vedette.knows(service):
                warn(f"{service}: left out, because no address is known for it")
                continue
            try:
                outcomes[service] = allow_on(vedette, entry)
            except ApiError as error:
                text = re.sub(r'send "(confirm|disclose)": true', r"add --\1", str(error))
                failures.append(ApiError(error.status, error.code, f"{service}: {text}"))
                if error.code == "would_disclose":
                    break  # an entry on fleet would show it to other organisations' operators
        _show(outcomes)
        if failures:
            for failure in failures[:-1]:
                warn(f"Error: {failure}")
            raise failures[-1]  # so that the advice comes once, at the end


def _on_intel(vedette: Vedette, new: NewAllowlistEntry) -> _Outcome:
    entry = vedette.intel.allow(new)
    return _Outcome(entry, f"indicators affected: {entry.affected:,}", entry.warnings)


def _on_fleet(vedette: Vedette, new: NewAllowlistEntry) -> _Outcome:
    entry = vedette.blocks.allow(
        NewAllowance(new.value, new.reason, new.expires_at, confirm=new.confirm)
    )
    effect = f"agents confirmed so far: {entry.receipt.confirmed:,} of {entry.receipt.total:,}"
    return _Outcome(entry, effect, [])


def _show(outcomes: dict[str, _Outcome]) -> None:
    if rows := [
        (service, entry.value, entry.type, str(entry.expires_at or "never"), entry.id, effect)
        for service, (entry, effect, _) in outcomes.items()
    ]:
        print_table(("Service", "Value", "Type", "Ends", "Id", "Effect"), rows)
    for service, outcome in outcomes.items():
        for warning in outcome.warnings:
            say(f"{service}: {warning}")


def _seconds(duration: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,4}) ?([smhdw])", duration.strip())
    if not found:
        raise click.BadParameter("expected a number and s, m, h, d or w", param_hint="--for")
    return int(found[1]) * SECONDS[found[2]]
