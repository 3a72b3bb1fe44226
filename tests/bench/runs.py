"""Taking turns between measurements, and reading a process's memory."""

from contextlib import suppress
from dataclasses import astuple, dataclass, is_dataclass
from pathlib import Path
from statistics import median

from tests.support.backends import descendants

# A shared host can halve a rate for seconds on end, so the shorter a run, the more of them.
SHORT_ROUNDS = 7


def alternate(*measures, rounds=3):
    """Each measure's median. They take turns, so that a busy moment does not fall on one alone.

    A measure returns a number, or a dataclass of numbers whose fields each get their median.
    """
    taken = [[measure() for measure in measures] for _ in range(rounds)]
    return [_median(values) for values in zip(*taken, strict=True)]


@dataclass(frozen=True)
class Memory:
    """Resident, in MB of a million bytes."""

    rss: float
    peak: float


def _memory(pid) -> Memory:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    fields = dict(line.split(":", 1) for line in lines)
    return Memory(*(int(fields[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM")))


def _memories(pids) -> list[Memory]:
    found = []
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError, KeyError):  # it has just ended
            found.append(_memory(pid))
    return found


def total_rss(pids) -> float:
    return sum(each.rss for each in _memories(pids))


class Workers:
    """The workers of intel, fleet or account. Any other child of their master is far smaller."""

    def __init__(self, stack, service):
        self._stack, self._service = stack, service

    def largest(self) -> Memory:
        each = _memories(self._pids())
        return Memory(max(one.rss for one in each), max(one.peak for one in each))

    def total_rss(self) -> float:
        return total_rss(self._pids())

    def reset_peaks(self) -> None:
        for pid in self._pids():
            with suppress(FileNotFoundError, ProcessLookupError):
                Path(f"/proc/{pid}/clear_refs").write_text("5")

    def _pids(self):
        return descendants(self._stack.pid(self._service))


def _median(values):
    if is_dataclass(values[0]):
        return type(values[0])(*map(median, zip(*map(astuple, values), strict=True)))
    return median(values)
