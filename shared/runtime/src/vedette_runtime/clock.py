"""The one source of time, so that a test can let a day pass."""

import time
from datetime import timedelta

from vedette_schema.wire import Timestamp


class Clock:
    def __init__(self) -> None:
        self._ahead = 0.0

    def seconds(self) -> float:
        return time.time() + self._ahead

    def now(self) -> Timestamp:
        return Timestamp.of(self.seconds())

    def advance(self, **span: float) -> None:
        self._ahead += timedelta(**span).total_seconds()
