"""Lines from a pipe, such as standard input."""

import os
import select
import time
import uuid

from vedette_agent.logs.source import CHUNK_BYTES, Message, Position, finished, lines, message


class Pipe:
    """Takes a descriptor: a thread that waits on `sys.stdin` holds a lock that exiting needs."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._rest = b"\n"  # the last byte that is done with, and the unfinished line

    def read(self) -> list[str] | None:
        if not select.select([self.descriptor], [], [], 0)[0]:
            return None
        if not (chunk := os.read(self.descriptor, CHUNK_BYTES)):
            raise BrokenPipeError("it has ended")
        data = self._rest + chunk
        self._rest = data[max(finished(data) - 1, 0) :]
        return [line for _, line in lines(data, 1)]


class StandardInput:
    name = "standard input"
    position: Position | None = None
    pipe = 0

    def __init__(self) -> None:
        self._pipe = Pipe(self.pipe)

    def read(self) -> list[Message] | None:
        if (found := self._pipe.read()) is None:
            return None
        return [message(uuid.uuid4().hex, line, time.time()) for line in found]

    def close(self) -> None:
        pass
