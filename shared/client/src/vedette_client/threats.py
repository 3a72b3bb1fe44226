"""The threat events that fleet stores, and the exposures that it finds in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from tenacity import sleep_using_event

from vedette_client import retries
from vedette_client.connection import Routes
from vedette_schema.exposures import Exposure
from vedette_schema.fleet import ThreatEvent, ThreatFeed
from vedette_schema.wire import Severity, Timestamp

_POLL_SECONDS = 1


@dataclass(frozen=True, kw_only=True)
class ThreatFilter:
    """An `indicator` that is a range finds its addresses too, and a domain its subdomains."""

    since: Timestamp | None = None
    until: Timestamp | None = None
    severity: Severity | None = None
    type: str | None = None
    agent_id: str | None = None
    indicator: str | None = None
    org_id: str | None = None


_ANY = ThreatFilter()


class Threats(Routes):
    def all(self, wanted: ThreatFilter = _ANY) -> Iterator[ThreatEvent]:
        """Newest first, by their own time."""
        query = {
            "since": _text(wanted.since),
            "until": _text(wanted.until),
            "severity": wanted.severity,
            "type": wanted.type,
            "agentId": wanted.agent_id,
            "indicator": wanted.indicator,
            "org_id": wanted.org_id,
        }
        seen = set()  # an event that arrives meanwhile pushes another onto the next page
        for event in self._api.get_all("/api/threats", ThreatEvent, query):
            if event.id not in seen:
                seen.add(event.id)
                yield event

    def feed(self, cursor: str | None = None, *, org_id: str | None = None) -> ThreatFeed:
        """A page in order of receipt. The cursor `now` passes over what is stored already."""
        return self._api.get("/api/threats/feed", ThreatFeed, {"cursor": cursor, "org_id": org_id})

    def follow(
        self,
        cursor: str,
        wanted: ThreatFilter = _ANY,
        on_outage: retries.OnFailure = lambda _: None,
    ) -> Iterator[ThreatEvent]:
        """Each event after `cursor` once, through any outage, until the client is closed."""
        closed = self._api.closed
        patiently = retries.until_success(
            on_outage, when=lambda error: retries.is_transient(error) and not closed.is_set()
        ).copy(sleep=sleep_using_event(closed))
        while not closed.is_set():
            page = patiently(self.feed, cursor, org_id=wanted.org_id)
            yield from patiently(partial(self._matching, page.events, wanted))
            cursor = page.next_cursor
            if not page.has_more:
                closed.wait(_POLL_SECONDS)

    def exposures(
        self, *, since: Timestamp | None = None, org_id: str | None = None
    ) -> Iterator[Exposure]:
        """The latest found first."""
        query = {"since": _text(since), "org_id": org_id}
        return self._api.get_all("/api/exposures", Exposure, query)

    def _matching(self, events: list[ThreatEvent], wanted: ThreatFilter) -> list[ThreatEvent]:
        events = [
            each
            for each in events
            if wanted.severity in (None, each.severity)
            and wanted.type in (None, each.type)
            and wanted.agent_id in (None, each.agent_id)
            and (wanted.since is None or each.timestamp >= wanted.since)
            and (wanted.until is None or each.timestamp < wanted.until)
        ]
        if not (events and wanted.indicator):
            return events
        # Only fleet knows which values an event mentions.
        recent = replace(wanted, since=min(each.timestamp for each in events))
        mentioning = {each.id for each in self.all(recent)}
        return [each for each in events if each.id in mentioning]


def _text(moment: Timestamp | None) -> str | None:
    return str(moment) if moment else None
