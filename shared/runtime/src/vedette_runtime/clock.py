"""The one source of time. Tests replace it, to let a day pass."""

import time

from vedette_schema.wire import Timestamp


class Clock:
    def seconds(self) -> float:
        return time.time()

    def now(self) -> Timestamp:
        return Timestamp.of(self.seconds())

    def monotonic(self) -> float:
        """For lengths of time within one process. Setting the clock does not move it."""
        return time.monotonic()
