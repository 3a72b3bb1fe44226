"""Counts each of sshd's attempts once, however many messages tell of it."""

from dataclasses import dataclass

from vedette_agent.parsers.definition import Stage

MAX_CONNECTIONS = 10_000


@dataclass
class _Connection:
    """sshd may tell of one attempt in several messages. This remembers which were counted."""

    port: str | None
    counted: bool = False
    first_try_counted: bool = False  # by an "Invalid user" line, before the try itself is logged
    logged_by_pam: bool = False  # the same try may be logged again as keyboard-interactive

    def is_new_failure(self, stage: Stage) -> bool:
        if stage in ("unwelcome", "cut off", "left"):
            # These count only if nothing else did, as when password sign-in is turned off.
            is_new = not self.counted
            self.first_try_counted |= is_new and stage == "unwelcome"
        else:
            is_new = not self.first_try_counted and not (
                stage == "interactive" and self.logged_by_pam
            )
            self.first_try_counted, self.logged_by_pam = False, stage == "pam"
        self.counted = True
        return is_new


class Connections:
    def __init__(self) -> None:
        # Each under its process and under its port, as some messages give only one of the two.
        self._connections: dict[tuple[str, str, str | None], _Connection] = {}

    def is_new(self, stage: Stage, address: str, pid: str, port: str | None) -> bool:
        """Whether the message is the first to tell of its attempt."""
        by_process = address, "pid", pid
        connection = self._connections.pop((address, "port", port), None)
        of_process = self._connections.pop(by_process, None)
        if connection is None and of_process and (not port or of_process.port in (None, port)):
            connection = of_process
        if connection is None or stage == "unwelcome":  # that is a connection's first message
            connection = _Connection(port)
        connection.port = port or connection.port
        if stage not in ("accepted", "left"):
            self._connections[by_process] = connection
            if connection.port and stage != "cut off":  # the port is free for another now
                self._connections[address, "port", connection.port] = connection
            while len(self._connections) > 2 * MAX_CONNECTIONS:
                del self._connections[next(iter(self._connections))]
        return stage == "accepted" or connection.is_new_failure(stage)


def may_be_cut(user: str) -> bool:
    """Whether a name is long enough to have pushed sshd's own last words off the message.

    sshd logs 100 bytes of a name, but an escaped byte takes five, and loggers cut long messages.
    """
    return len(user) > (40 if "\\" in user else 100)
