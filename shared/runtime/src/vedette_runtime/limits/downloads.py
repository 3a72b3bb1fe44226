"""Limits the memory that one organisation's unfinished downloads can hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vedette_runtime.settings import MIB

_MOST_BYTES = 64 * MIB
# This many bodies are kept whatever their size, so very long lists can be fetched side by side.
_ALWAYS_KEPT = 3

_Body = tuple[int, int]  # its identity and its size
CutOff = Callable[[], None]


class Downloads:
    """A body stays in memory until its slowest reader has it, though the cache has dropped it.

    Past the limit, the readers of the body that was asked for longest ago are cut off. Refusing
    the newest instead would let a few stalled readers keep a firewall from its list.
    """

    def __init__(self) -> None:
        self._readers: dict[str, dict[_Body, set[CutOff]]] = {}  # by organisation

    @contextmanager
    def sending(self, org_id: str, body: bytes, cut_off: CutOff) -> Iterator[None]:
        """Readers of one body count once, and a body under 1 MiB not at all."""
        if len(body) < MIB:
            yield
            return
        bodies, key = self._readers.setdefault(org_id, {}), (id(body), len(body))
        readers = bodies[key] = bodies.pop(key, set())
        while len(bodies) > _ALWAYS_KEPT and sum(size for _, size in bodies) > _MOST_BYTES:
            for cut_off_oldest in bodies.pop(next(iter(bodies))):
                cut_off_oldest()
        readers.add(cut_off)
        try:
            yield
        finally:
            readers.remove(cut_off)
            if not readers and bodies.get(key) is readers:
                del bodies[key]
                if not bodies:
                    del self._readers[org_id]
