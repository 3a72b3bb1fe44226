"""The one source of time, so that a test can let a day pass."""

import time
from datetime import timedelta

from vedette_schema.wire import Timestamp


class Clock:
    def __init__(self) -> None:
        self._ahead = 0.0
        self._advanced = 0.0

    def seconds(self) -> float:
        return time.time() + self._ahead

    def now(self) -> Timestamp:
        return Timestamp.of(self.seconds())

    def monotonic(self) -> float:
        """For lengths of time within one process. Setting the clock does not move it."""
        return time.monotonic() + self._advanced

    def advance(self, **span: float) -> None:
        """Let time pass."""
        self._advanced += timedelta(**span).total_seconds()
        self.step(**span)

    def step(self, **span: float) -> None:
        """Set the clock forward or back, as an administrator or NTP does."""
        self._ahead += timedelta(**span).total_seconds()
