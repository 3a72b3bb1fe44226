"""How busy the host is, from /proc."""

from pathlib import Path

from vedette_schema.fleet import Heartbeat


class Usage:
    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._idle = self._total = 0

    def read(self) -> Heartbeat:
        """CPU is the mean since the last reading. Without /proc there are no figures."""
        try:
            uptime = float((self._proc / "uptime").read_text().split()[0])
            return Heartbeat(uptime=uptime, cpu=self._cpu(), memory=self._memory())
        except (OSError, KeyError):
            return Heartbeat()

    def _cpu(self) -> float:
        # The fields after these eight are guests' time, which the first two include.
        ticks = [int(field) for field in (self._proc / "stat").read_text().split()[1:9]]
        idle, total = ticks[3] + ticks[4], sum(ticks)
        elapsed = total - self._total
        busy = elapsed - (idle - self._idle)
        self._idle, self._total = idle, total
        return _percent(busy, elapsed)

    def _memory(self) -> float:
        rows = (line.split() for line in (self._proc / "meminfo").read_text().splitlines())
        sizes = {row[0]: int(row[1]) for row in rows}
        return _percent(sizes["MemTotal:"] - sizes["MemAvailable:"], sizes["MemTotal:"])


def _percent(part: int, whole: int) -> float:
    return round(min(100, max(0, 100 * part / whole)), 1) if whole > 0 else 0
