"""What two logs both carry counts once, and what one log repeats counts each time."""

from collections.abc import Hashable

from vedette_agent.recent import Recent

_MAX_SIGHTINGS = 1000


class Duplicates:
    """Two sightings are of one thing if their times are within `tolerance` seconds."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._sightings: Recent[int, list[tuple[float, tuple[str, ...]]]] = Recent()

    def is_new(self, what: Hashable, log: str, at: float) -> bool:
        key = hash(what)
        self._sightings[key] = sightings = self._sightings.get(key, [])
        for place, (then, logs) in enumerate(sightings):
            if log not in logs and abs(at - then) <= self._tolerance:
                sightings[place] = then, (*logs, log)
                return False
        sightings.append((at, (log,)))
        del sightings[:-_MAX_SIGHTINGS]
        return True
