"""`vedette exposures`"""

import click

from vedette_client.cli import times
from vedette_client.cli.connect import connect
from vedette_client.cli.lists import Row, json_option, limit_option, newest, org_filter, print_list
from vedette_schema.exposures import Exposure
from vedette_schema.wire import Timestamp

HEADINGS = ("Value", "Type", "Events", "First seen", "Last seen", "Listed", "Hosts")
_HOSTS_NAMED = 3


@click.command()
@click.option(
    "--since", metavar="WHEN", callback=times.past, help="Found since, such as 2h or a local time."
)
@org_filter
@limit_option(50)
@json_option
def exposures(since: Timestamp | None, org: str | None, limit: int, as_json: bool) -> None:
    """List the listed indicators that your hosts have seen, the latest found first."""
    empty = "No host is known to have seen a listed indicator."
    if since:
        empty = f"No exposure was found since {times.local(since)}."
    with connect() as vedette:
        found = newest(vedette.threats.exposures(since=since, org_id=org), limit)
        print_list(found, as_json, HEADINGS, _row, empty)


def _row(exposure: Exposure) -> Row:
    named = [each.hostname for each in exposure.hosts[:_HOSTS_NAMED]]
    others = exposure.host_count - len(named)
    return (
        *(exposure.value, exposure.type, exposure.count),
        *(times.local(exposure.first_seen), times.local(exposure.last_seen)),
        ("yes" if exposure.listed else "no") + (", marked" if exposure.marked else ""),
        ", ".join(named) + (f" and {others:,} more" if others > 0 else ""),
    )
