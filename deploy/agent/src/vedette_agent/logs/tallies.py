"""The detections that give an event only after several lines, or for distinct values."""

from vedette_agent.parsers.parser import Match
from vedette_agent.recent import Recent
from vedette_schema import durations

_SPARE_PLACES = 50


class Tallies:
    def __init__(self) -> None:
        self._lines: Recent[tuple[str, str, str], list[tuple[float, int]]] = Recent()

    def counts(self, match: Match, address: str, at: float) -> bool:
        """Add a line to its tally, and say whether it is an event."""
        detection = match.detection
        if not detection.after and not detection.distinct:
            return True
        key = match.parser.name, detection.name, address
        since = at - (durations.seconds(detection.within) or 0)
        lines = [each for each in self._lines.get(key, []) if each[0] > since]
        value = hash(match.fields.get(detection.distinct or ""))
        if detection.distinct and any(value == seen for _, seen in lines):
            return False
        self._lines[key] = [*lines, (at, value)][-detection.after - _SPARE_PLACES :]
        return len(lines) >= detection.after

    def cancel(self, match: Match, address: str) -> None:
        """Take one line off the tally that this match's detection cancels."""
        if lines := self._lines.get((match.parser.name, match.detection.cancels or "", address)):
            del lines[0]
