"""Whether fleet's copy of intel's data is up to date."""

from vedette_runtime.events.follower import Follower


class IntelLink:
    def __init__(self, follower: Follower | None) -> None:
        self._follower = follower

    @property
    def is_current(self) -> bool:
        """Whether fleet is in touch with intel, and has applied all of its events."""
        return self._follower is not None and self._follower.current
