"""What is wrong on this host, for the agent's own log and for fleet."""

import logging
import threading
from collections.abc import Callable
from typing import Literal

Area = Literal["enforcing", "watching", "state"]

log = logging.getLogger(__name__)


class Health:
    """Holds one problem for each part of an area, and logs it once. Any thread may use it."""

    def __init__(self, on_change: Callable[[], object] = lambda: None) -> None:
        self._on_change = on_change
        self._lock = threading.Lock()
        self._problems: dict[tuple[Area, str], str] = {}

    def report(self, area: Area, part: str, problem: str) -> None:
        with self._lock:
            if self._problems.get((area, part)) != problem:
                log.error("%s", problem)
                self._problems[area, part] = problem
                self._on_change()

    def clear(self, area: Area, part: str) -> None:
        with self._lock:
            if problem := self._problems.pop((area, part), None):
                log.info("No longer so: %s", problem)
                self._on_change()

    def all_problems(self) -> list[str]:
        with self._lock:
            return list(self._problems.values())

    def problems(self, area: Area) -> dict[str, str]:
        """The text of each problem, by the part that has it."""
        with self._lock:
            return {part: text for (own, part), text in self._problems.items() if own == area}


def cause(error: Exception) -> str:
    """The error without its path. A temporary file's would make each retry a new problem."""
    return (isinstance(error, OSError) and error.strerror) or str(error)
