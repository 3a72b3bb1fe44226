"""Waiting for a stack's background work, which would otherwise slow the next measurement."""

import os
import time
from contextlib import suppress
from pathlib import Path

from tests.support.api import soon

_SAMPLE_SECONDS = 0.25
_QUIET_SHARE_OF_A_CORE = 0.15


def wait_until_quiet(stack) -> None:
    def is_quiet() -> bool:
        pids = stack.pids()
        before = _processor_seconds(pids)
        time.sleep(_SAMPLE_SECONDS)
        return 0 <= _processor_seconds(pids) - before < _QUIET_SHARE_OF_A_CORE * _SAMPLE_SECONDS

    soon(is_quiet, seconds=600)


def _processor_seconds(pids: set[int]) -> float:
    ticks = 0
    for pid in pids:
        with suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")
