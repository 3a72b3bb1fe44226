"""What two logs both carry counts once, and what one log repeats counts each time."""

from collections.abc import Hashable

from vedette_agent.recent import Recent


class Duplicates:
    """Two sightings are of one thing if their times are within `tolerance` whole seconds."""

    def __init__(self, tolerance: int) -> None:
        self._offsets = range(-tolerance, tolerance + 1)
        self._counts: Recent[int, dict[str, int]] = Recent()

    def is_new(self, what: Hashable, log: str, at: float) -> bool:
        second = int(at)
        for offset in self._offsets:
            counts = self._counts.get(hash((what, second + offset)))
            if counts and counts.get(log, 0) < max(counts.values()):
                counts[log] = counts.get(log, 0) + 1
                return False
        key = hash((what, second))
        self._counts[key] = counts = self._counts.get(key) or {}
        counts[log] = counts.get(log, 0) + 1
        return True
