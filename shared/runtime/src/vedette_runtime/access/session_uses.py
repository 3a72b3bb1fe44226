"""When a worker last saw each session. Account ends those that no service has seen for long."""

from collections.abc import Awaitable, Callable
from itertools import islice

from vedette_schema.wire import Timestamp

REPORT_SECONDS = 1
_AT_ONCE = 5000  # well within a NATS message


class SessionUses:
    def __init__(self) -> None:
        self._times: dict[str, Timestamp] = {}

    def note(self, session_id: str, now: Timestamp) -> None:
        self._times[session_id] = now

    async def report(self, send: Callable[[dict[str, Timestamp]], Awaitable[object]]) -> None:
        """Hand the uses to `send`. If that fails, they are kept for the next report."""
        if times := dict(islice(self._times.items(), _AT_ONCE)):
            await send(times)
            for session_id, reported in times.items():
                if self._times.get(session_id) == reported:
                    del self._times[session_id]
