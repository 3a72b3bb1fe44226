"""A log that the agent follows, and the lines of it that wait for the journal."""

import time
from collections import deque
from typing import NamedTuple

from vedette_agent.health import Health, cause
from vedette_agent.logs.reader import Reader
from vedette_agent.logs.source import Message, Position, Source

RETRY_SECONDS = 1
# A log that was found, and not asked for, may be between two files for this long.
MISSING_SECONDS = 60
JOURNAL_LAG_SECONDS = 1
MAX_WAITING = 20


class Batch(NamedTuple):
    """`positions` are those from which a restart must read, while the batch is not counted."""

    due: float
    messages: list[Message]
    positions: dict[str, Position | None]


class Followed:
    def __init__(self, source: Source, reader: Reader, health: Health, *, required: bool) -> None:
        self.source, self.reader = source, reader
        self.waiting: deque[Batch] = deque()
        self.has_learnt = False
        self._health, self._required = health, required
        self._retry_at = 0.0
        self._missing_since: float | None = None

    @property
    def is_gone(self) -> bool:
        since = self._missing_since
        return since is not None and time.monotonic() > since + MISSING_SECONDS

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._retry_at or len(self.waiting) >= MAX_WAITING

    def read(self) -> list[Message] | None:
        now, name = time.monotonic(), self.source.name
        if self.is_paused:
            return None
        try:
            messages = self.source.read()
        except OSError as error:
            self._retry_at = now + RETRY_SECONDS
            if isinstance(error, FileNotFoundError) and not self._required:
                self._missing_since = self._missing_since or now
                self._health.clear("watching", name)
            else:
                self._health.report("watching", name, f"Cannot read {name}: {cause(error)}")
            return None
        if self._retry_at:
            self._retry_at, self._missing_since = 0, None
            self._health.clear("watching", name)
        return messages

    def read_behind(self, journal: Source, *, journal_is_idle: bool) -> list[Message] | None:
        """Hold syslog's lines back until the journal has shown who sent them."""
        now = time.monotonic()
        positions = {each.name: each.position for each in (self.source, journal)}
        messages = self.read()
        if messages and (self.waiting or any(each.program for each in messages)):
            self.waiting.append(Batch(now + JOURNAL_LAG_SECONDS, messages, positions))
            messages = []
        while journal_is_idle and self.waiting and self.waiting[0].due <= now:
            messages = [*(messages or ()), *self.waiting.popleft().messages]
        return messages
