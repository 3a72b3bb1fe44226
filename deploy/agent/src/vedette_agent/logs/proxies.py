"""Who the client is behind a proxy, and which peers are proxies that nobody has named."""

from collections.abc import Sequence
from typing import NamedTuple

from vedette_agent.addresses import addresses
from vedette_agent.parsers import values
from vedette_agent.recent import Recent
from vedette_schema.ranges import RangeSet

MIN_VISITORS = 3
_MAX_CLIENTS = 50


class _Clients(NamedTuple):
    served: set[str]
    offending: set[str]


class Proxies:
    def __init__(self, named: Sequence[str]) -> None:
        self._named = RangeSet.of(addresses(named))
        self._forwarded: Recent[str, _Clients] = Recent()

    def client(self, peer: str, forwarded: str) -> tuple[str | None, str | None]:
        """The first hop from the right that is no named proxy, and whom that claims to forward."""
        hops = [each.strip() for each in forwarded.split(",")] if forwarded else []
        client = values.address(peer)
        while client and hops and self._named.overlaps(client):
            client = values.address(hops.pop())
        claimed = values.address(hops[-1]) if hops else None
        return client, None if claimed == client else claimed

    def note(self, peer: str, claimed: str, *, served: bool, offending: bool) -> None:
        self._forwarded[peer] = clients = self._forwarded.get(peer) or _Clients(set(), set())
        if offending and len(clients.offending) < _MAX_CLIENTS:
            clients.offending.add(claimed)
            clients.served.discard(claimed)
        elif served and len(clients.served) < _MAX_CLIENTS and claimed not in clients.offending:
            clients.served.add(claimed)

    def is_unnamed_proxy(self, peer: str) -> bool:
        """Anyone can send the header, so most of a proxy's clients must be ordinary visitors."""
        clients = self._forwarded.get(peer)
        return bool(clients and len(clients.served) >= max(MIN_VISITORS, len(clients.offending)))
