"""Tells a child that hangs from one that is busy or starting, and ends it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from vedette_local.child import Child

# The time from one check of a child to the next.
CHECK_SECONDS = 5.0
# A child counts as hung after failing this many checks in a row, while idle or while busy.
# Counting checks, not seconds, means that suspending the machine gets no child killed.
IDLE_CHECKS = 6
BUSY_CHECKS = 60
_BUSY_SHARE_OF_A_CORE = 0.02

# Returns why the child seems stuck, or None. A closed port means only that it is starting.
Symptom = Callable[[], str | None]


class Watchdog:
    """Checks in a thread of its own, since each check of a hung child waits for a timeout."""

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

    def check(self) -> None:
        ends, pid = time.monotonic() + CHECK_SECONDS, self.child.pid
        symptom = self._symptom()
        if pid != self._pid or not symptom:
            self._pid, self._stuck, self._idle, self._verdict = pid, 0, 0, None
        before = _cpu_seconds(pid) if symptom else {}
        time.sleep(max(ends - time.monotonic(), CHECK_SECONDS / 5))
        if pid and symptom:
            self._stuck += 1
            self._idle = 0 if self._spare_busy and _is_busy(pid, before) else self._idle + 1
            hung = self._idle >= IDLE_CHECKS or self._stuck >= BUSY_CHECKS
            self._verdict = (pid, symptom) if hung else None

    def kill(self) -> None:
        """Kill each descendant by itself, since PostgreSQL's leave the child's process group."""
        for process in _family(self.child.pid):
            with suppress(psutil.Error):
                process.kill()

    def _watch(self) -> None:
        while True:
            self.check()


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
    if used > _BUSY_SHARE_OF_A_CORE * CHECK_SECONDS:
        return True
    for process in _family(pid):
        with suppress(psutil.Error):
            if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False
