"""Lets the journal expose a line that a local user's `logger` has put in a syslog file.

A file's line that the journal also has is a duplicate, and the journal's copy is judged by its
sender. But a forger can make the two copies differ. So a line that only the file has is doubted
if an unprivileged process has just named its address in the journal.
"""

import re
import time

from vedette_agent.logs.source import Message
from vedette_agent.parsers import values
from vedette_agent.recent import MAX_KEYS, Recent

_DOUBT_SECONDS = 120
# journald drops a sender's messages beyond 10,000 in 30 s, but still passes them on to syslog.
_FLOOD, _FLOOD_SECONDS = MAX_KEYS // 2, 30
_ADDRESS = re.compile(r"(?<![0-9A-Fa-f])[0-9A-Fa-f]*+[:.][0-9A-Fa-f:.]{2,}")


class Impostors:
    def __init__(self) -> None:
        self._named: Recent[str, float] = Recent()
        self._blind_until = 0.0
        self._volume, self._volume_until = 0, 0.0

    def note(self, message: Message) -> None:
        """Take in what an unprivileged process wrote to the journal."""
        now = time.monotonic()
        words = _ADDRESS.findall(f"{message.program} {message.text}")
        named = set(filter(None, map(values.address, words)))
        for address in named:
            self._named[address] = now + _DOUBT_SECONDS
        if now > self._volume_until:
            self._volume, self._volume_until = 0, now + _FLOOD_SECONDS
        self._volume += 1 + len(named)
        if self._volume > _FLOOD or not message.text:  # the journal no longer shows all
            self._blind_until = now + _DOUBT_SECONDS

    def may_have_named(self, address: str) -> bool:
        return time.monotonic() < max(self._blind_until, self._named.get(address, 0))
