"""Processor time, and waiting for a stack's background work, which would slow a measurement."""

import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

from tests.support.api import soon

_SAMPLE_SECONDS = 0.25
_QUIET_SHARE_OF_A_CORE = 0.15


def wait_until_quiet(stack) -> None:
    def is_quiet() -> bool:
        pids = stack.pids()
        before = cpu_seconds(pids)
        time.sleep(_SAMPLE_SECONDS)
        return 0 <= cpu_seconds(pids) - before < _QUIET_SHARE_OF_A_CORE * _SAMPLE_SECONDS

    soon(is_quiet, seconds=600)


def cpu_seconds(pids: Iterable[int]) -> float:
    """With that of their children that have ended, such as PostgreSQL's vacuums."""
    seconds = 0.0
    for pid in pids:
        with suppress(psutil.Error):
            seconds += sum(psutil.Process(pid).cpu_times()[:4])
    return seconds
