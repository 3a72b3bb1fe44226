"""Tells a child that hangs from one that is busy or starting, and ends it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from vedette_local.child import Child

# One look takes this long: the question, and a pause for the rest.
LOOK_SECONDS = 5.0
# Counted in looks and not by a clock, so that a machine that was asleep condemns nobody.
IDLE_LOOKS = 6
BUSY_LOOKS = 60
_BUSY_SHARE_OF_A_CORE = 0.02

# Returns what shows the child to be stuck, or None. A closed port is no sign: it is starting.
Symptom = Callable[[], str | None]


class Watchdog:
    """Looks from a thread of its own, since a child that hangs is slow to ask."""

    def __init__(self, child: Child, symptom: Symptom, *, spare_busy: bool = True) -> None:
        self.child = child
        self._symptom = symptom
        self._spare_busy = spare_busy
        self._pid: int | None = None
        self._stuck = self._idle = 0
        self._verdict: tuple[int, str] | None = None

    @property
    def hang(self) -> str | None:
        """Why the present process counts as hung, if it does."""
        verdict = self._verdict
        return verdict[1] if verdict and verdict[0] == self.child.pid else None

    def start(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def look(self) -> None:
        ends, pid = time.monotonic() + LOOK_SECONDS, self.child.pid
        symptom = self._symptom()
        if pid != self._pid or not symptom:
            self._pid, self._stuck, self._idle, self._verdict = pid, 0, 0, None
        before = _cpu_seconds(pid) if symptom else {}
        time.sleep(max(ends - time.monotonic(), LOOK_SECONDS / 5))
        if pid and symptom:
            self._stuck += 1
            self._idle = 0 if self._spare_busy and _is_busy(pid, before) else self._idle + 1
            hung = self._idle >= IDLE_LOOKS or self._stuck >= BUSY_LOOKS
            self._verdict = (pid, symptom) if hung else None

    def kill(self) -> None:
        """Each process by itself: PostgreSQL's are in groups of their own."""
        for process in _family(self.child.pid):
            with suppress(psutil.Error):
                process.kill()

    def _watch(self) -> None:
        while True:
            self.look()


def _family(pid: int | None) -> list[psutil.Process]:
    with suppress(psutil.Error):
        if pid:
            parent = psutil.Process(pid)
            return [parent, *parent.children(recursive=True)]
    return []


def _cpu_seconds(pid: int | None) -> dict[int, float]:
    used = {}
    for process in _family(pid):
        with suppress(psutil.Error):
            times = process.cpu_times()
            used[process.pid] = times.user + times.system
    return used


def _is_busy(pid: int, before: dict[int, float]) -> bool:
    """Whether it has computed since `before`, or waits for a core or for the disk."""
    used = sum(seconds - before.get(each, 0) for each, seconds in _cpu_seconds(pid).items())
    if used > _BUSY_SHARE_OF_A_CORE * LOOK_SECONDS:
        return True
    for process in _family(pid):
        with suppress(psutil.Error):
            if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False
