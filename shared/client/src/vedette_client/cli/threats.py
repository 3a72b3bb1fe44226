"""`vedette threats`"""

from itertools import islice
from typing import Any, get_args

import click
from click.core import ParameterSource

from vedette_client import Vedette
from vedette_client.cli import descriptions, times
from vedette_client.cli.connect import connect
from vedette_client.cli.hosts import agent_id, agent_option
from vedette_client.cli.lists import (
    json_option,
    limit_option,
    newest,
    org_filter,
    print_json,
    print_list,
)
from vedette_client.cli.output import say, warn
from vedette_client.threats import ThreatFilter
from vedette_schema.fleet import ThreatEvent
from vedette_schema.wire import Severity

HEADINGS = ("Time", "Host", "Severity", "Type", "Address", "What")
_WIDTHS = (19, 16, 8, 18, 15, 0)  # while following, when later rows are not known
_BEFORE_FOLLOWING = 10


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they arrive.")
@click.option("--since", metavar="WHEN", callback=times.past, help="Such as 2h, or a local time.")
@click.option("--until", metavar="WHEN", callback=times.past)
@click.option("--severity", type=click.Choice(get_args(Severity), case_sensitive=False))
@click.option("--type", help="Such as brute_force or web_attack.")
@click.option("--indicator", metavar="VALUE", help="An address, range, domain, URL or hash.")
@agent_option
@org_filter
@limit_option(50)
@json_option
def threats(
    follow: bool, agent: str | None, org: str | None, limit: int, as_json: bool, **filters: Any
) -> None:
    """List the events that agents have reported, newest first."""
    if follow and filters["until"]:
        raise click.UsageError("--follow has no end, so it takes no --until.")
    with connect() as vedette:
        wanted = ThreatFilter(agent_id=agent_id(vedette, agent, org), org_id=org, **filters)
        if follow:
            source = click.get_current_context().get_parameter_source("limit")
            earlier = _BEFORE_FOLLOWING if source is ParameterSource.DEFAULT else limit
            _follow(vedette, wanted, earlier, as_json)
        else:
            is_all = wanted == ThreatFilter()
            empty = "No agent has reported a threat." if is_all else "No threat matches."
            print_list(newest(vedette.threats.all(wanted), limit), as_json, HEADINGS, _row, empty)


def _follow(vedette: Vedette, wanted: ThreatFilter, earlier: int, as_json: bool) -> None:
    # The cursor is taken first, so that no event falls between the list and the feed.
    cursor = vedette.threats.feed("now", org_id=wanted.org_id).next_cursor
    listed = {each.id: each for each in islice(vedette.threats.all(wanted), earlier or None)}
    show = print_json if as_json else lambda event: _print_line(_row(event))
    if not as_json:
        _print_line(HEADINGS)
    for event in reversed(listed.values()):
        show(event)
    try:
        for event in vedette.threats.follow(
            cursor, wanted, lambda error: warn(f"Trying again, and missing nothing: {error}")
        ):
            if event.id not in listed:
                show(event)
    except KeyboardInterrupt:  # the usual way to end it, and no failure
        return


def _print_line(cells: tuple[str | None, ...]) -> None:
    say("  ".join((cell or "-").ljust(n) for cell, n in zip(cells, _WIDTHS, strict=True)))


def _row(event: ThreatEvent) -> tuple[str | None, ...]:
    return (
        *(times.local(event.timestamp), event.hostname, event.severity, event.type),
        *(descriptions.address(event.details), descriptions.summary(event.details)),
    )
