"""Runs Python's cycle collector so that it does not hold up the event loop.

A scan takes up to 1 ms for each 1,000 objects, and an open stream has 70. Python decides when to
scan by counting growth. An event for all streams replaces a few objects of each, which is no
growth, and leaves them all to one scan. So the young are scanned by the clock.
"""

import asyncio
import gc
import sys

_YOUNG_SECONDS = 0.05
_OLD_SECONDS = 60
_NEVER = 2**31 - 1
# In blocks of memory, which are some 100 bytes each, beyond those of start-up.
_QUICK = 50_000
_TOO_MANY = 4_000_000


class Collector:
    def __init__(self) -> None:
        self._frozen = self._survivors = 0

    def start(self) -> None:
        gc.freeze()  # start-up's objects never die
        gc.set_threshold(10_000, 1, _NEVER)
        self._frozen = sys.getallocatedblocks()
        self._scan_young()
        self._scan_all()

    def _scan_young(self) -> None:
        gc.collect(1)
        asyncio.get_running_loop().call_later(_YOUNG_SECONDS, self._scan_young)

    def _scan_all(self) -> None:
        """While that is quick, and else only once memory may be running away."""
        held = self._held()
        if held < _QUICK or held > max(_TOO_MANY, 2 * self._survivors):
            gc.collect()
            self._survivors = self._held()
        asyncio.get_running_loop().call_later(_OLD_SECONDS, self._scan_all)

    def _held(self) -> int:
        return sys.getallocatedblocks() - self._frozen
