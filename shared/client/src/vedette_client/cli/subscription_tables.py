"""Prints subscriptions, and the feeds that can be subscribed to by name."""

from collections import Counter

from vedette_client.cli.lists import Row, print_list
from vedette_client.cli.output import counted, print_table, say
from vedette_client.cli.times import local
from vedette_client.known_feeds import KNOWN_FEEDS, KnownFeed
from vedette_schema.subscriptions import Subscription

_HEADINGS = ("Id", "Source", "Status", "Entries", "Checked")
_COMPARED = (*_HEADINGS, "Live", "Listed", "Unique", "Sighted", "Allowlisted")


def print_one(subscription: Subscription) -> None:
    print_table(_HEADINGS, [_row(subscription)])
    _print_error(subscription)


def print_compared(found: list[Subscription], as_json: bool) -> None:
    empty = "There is no subscription. `vedette subscribe --list` offers some."
    print_list(found, as_json, _COMPARED, _compared_row, empty)
    if not as_json:
        _print_overlaps(found)
        for each in found:
            _print_error(each)


def print_known_feeds() -> None:
    for feed in KNOWN_FEEDS.values():
        every = f"every {counted(feed.interval_minutes // 60, 'hour')}"
        severity = feed.severity and f"severity {feed.severity}"
        say(f"{feed.name}: {feed.holds}")
        say(f"  {feed.url} ({', '.join(filter(None, (every, feed.category, severity)))})")
        say(f"  {terms(feed)}")
        say("")
    say("`vedette subscribe NAME` follows one. Read its terms first: these are summaries.")


def terms(feed: KnownFeed) -> str:
    return f"Terms: {feed.terms} See {feed.terms_url}"


def _row(each: Subscription) -> Row:
    checked = local(each.checked_at) if each.checked_at else None
    status = "paused" if each.paused else each.status
    return each.id, each.options.source, status, each.entries, checked


def _compared_row(each: Subscription) -> Row:
    if (own := each.contribution) is None:
        return *_row(each), None, None, None, None, None
    return *_row(each), own.live, own.listed, own.unique, own.sighted, own.allowlisted


def _print_overlaps(found: list[Subscription]) -> None:
    uses = Counter(each.options.source for each in found)
    names = {each.id: each.options.source for each in found if uses[each.options.source] == 1}
    rows = []
    for each in found:
        if (own := each.contribution) and own.overlaps:
            shares = (
                f"{names.get(other.id, other.id)} {_share(other.entries, own.live)}"
                for other in own.overlaps
            )
            rows.append((names.get(each.id, each.id), ", ".join(shares)))
    if rows:
        say("")
        print_table(("Source", "Its live entries that are also in"), rows)


def _share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * part // whole or '<1'}%"


def _print_error(each: Subscription) -> None:
    if each.error:
        last = f"last worked {local(each.succeeded_at)}" if each.succeeded_at else "never worked"
        say(f"{each.id}: {each.error} ({counted(each.failures, 'failure')} in a row; {last})")
