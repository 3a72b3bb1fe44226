"""Lets rare work start at once, and gathers frequent work into batches."""

import time


class Pace:
    """A token bucket: `burst` turns with no wait, and then one in each `interval`."""

    def __init__(self, interval: float, burst: int) -> None:
        self._interval, self._burst = interval, burst
        self._full_at = 0.0

    def wait(self) -> None:
        now = time.monotonic()
        self._full_at = max(self._full_at, now) + self._interval
        if (early := self._full_at - now - self._burst * self._interval) > 0:
            time.sleep(early)
