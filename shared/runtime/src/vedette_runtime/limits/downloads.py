"""Limits the memory that one organisation's unfinished downloads can hold."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from vedette_runtime.settings import MIB

LARGE_BYTES = MIB
_MOST_BYTES = 64 * MIB
# However large these are, so that a few very long lists can be fetched side by side.
_ALWAYS_KEPT = 3

_Body = tuple[int, int]  # its identity and its size


class Downloads:
    """A body stays in memory until its slowest reader has it, though the cache has dropped it.

    Past the limit, the readers of the body that was asked for longest ago are cut off. Refusing
    the newest instead would let a few stalled readers keep a firewall from its list.
    """

    def __init__(self) -> None:
        self._readers: dict[str, dict[_Body, set[asyncio.Timeout]]] = {}  # by organisation

    @asynccontextmanager
    async def sending(self, org_id: str, body: bytes) -> AsyncIterator[None]:
        """The block ends early if it is cut off. Readers of one body count once."""
        bodies, key = self._readers.setdefault(org_id, {}), (id(body), len(body))
        readers = bodies[key] = bodies.pop(key, set())
        while len(bodies) > _ALWAYS_KEPT and sum(size for _, size in bodies) > _MOST_BYTES:
            for oldest in bodies.pop(next(iter(bodies))):
                oldest.reschedule(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as reader:
                readers.add(reader)
                try:
                    yield
                finally:
                    readers.remove(reader)
                    if not readers and bodies.get(key) is readers:
                        del bodies[key]
                        if not bodies:
                            del self._readers[org_id]
