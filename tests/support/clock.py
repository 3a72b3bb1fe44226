"""A clock that a test can move."""

from datetime import timedelta

from vedette_runtime.clock import Clock


class MovableClock(Clock):
    _ahead = _advanced = 0.0

    def seconds(self):
        return super().seconds() + self._ahead

    def monotonic(self):
        return super().monotonic() + self._advanced

    def advance(self, **span):
        """Let time pass."""
        self._advanced += timedelta(**span).total_seconds()
        self.step(**span)

    def step(self, **span):
        """Set the clock forward or back, as an administrator or NTP does."""
        self._ahead += timedelta(**span).total_seconds()
