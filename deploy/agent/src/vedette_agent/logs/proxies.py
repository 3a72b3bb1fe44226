"""Who the client is behind a proxy, and which peers are proxies that nobody has named."""

from collections.abc import Sequence

from vedette_agent.addresses import addresses
from vedette_agent.parsers import values
from vedette_agent.recent import Recent
from vedette_schema.ranges import RangeSet

MIN_VISITORS = 3
# Where no forwarded address is logged, user agents tell visitors apart, but less well.
MIN_BROWSERS = 10
_MAX_CLIENTS = 50


class _Visitors:
    """Those who came through each peer, and whether each has offended."""

    def __init__(self, least: int) -> None:
        self._least = least
        self._offended: Recent[str, dict[int, bool]] = Recent()

    def note(self, peer: str, visitor: str, *, served: bool, offending: bool) -> None:
        if not offending and hash(visitor) in self._offended.get(peer, ()):
            self._offended.move_to_end(peer)
            return
        self._offended[peer] = seen = self._offended.get(peer, {})
        if offending and sum(seen.values()) < _MAX_CLIENTS:
            seen[hash(visitor)] = True
        elif served and not offending and len(seen) - sum(seen.values()) < _MAX_CLIENTS:
            seen.setdefault(hash(visitor), False)

    def are_ordinary(self, peer: str) -> bool:
        seen = self._offended.get(peer, {})
        offenders = sum(seen.values())
        return len(seen) - offenders >= max(self._least, offenders)


class Proxies:
    def __init__(self, named: Sequence[str]) -> None:
        self._named = RangeSet.of(addresses(named))
        self._forwarded, self._browsers = _Visitors(MIN_VISITORS), _Visitors(MIN_BROWSERS)

    def client(self, peer: str, forwarded: str) -> tuple[str | None, str | None]:
        """The first hop from the right that is no named proxy, and whom that claims to forward."""
        client = values.address(peer)
        if not forwarded:
            return client, None
        hops = [each.strip() for each in forwarded.split(",")]
        while client and hops and self._named.overlaps(client):
            client = values.address(hops.pop())
        claimed = values.address(hops[-1]) if hops else None
        return client, None if claimed == client else claimed

    def note(
        self, peer: str, claimed: str | None, agent: str, *, served: bool, offending: bool
    ) -> None:
        if claimed:
            self._forwarded.note(peer, claimed, served=served, offending=offending)
        elif agent.startswith("Mozilla/"):
            self._browsers.note(peer, agent, served=served, offending=offending)

    def is_unnamed_proxy(self, peer: str) -> bool:
        """Anyone can send the header, so most of a proxy's clients must be ordinary visitors."""
        return self._forwarded.are_ordinary(peer) or self._browsers.are_ordinary(peer)
