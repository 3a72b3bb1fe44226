"""What the agent's detectors find, and the log entries that they look at."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Wire


class SeenProcess(Wire):
    """Ids are reused, so `started`, in clock ticks since the boot, tells one from its successor."""

    pid: int
    started: int
    executable: str


class SeenFile(Wire):
    """`path` has no link in it."""

    path: str
    sha256: str


class Finding(Wire):
    """An event, dated by this host's clock, and the very things that a response may act on."""

    event: AgentEvent
    process: SeenProcess | None = None
    file: SeenFile | None = None


class Entry(NamedTuple):
    """A line of a log. Reading it again gives the same `id`.

    `client` is the address that the log's program itself vouches for. A web request has the
    `fields` method, path (with its query, as logged), status, agent, referer, host and user.
    """

    id: str
    at: float
    log: str
    kind: Literal["web", "syslog"]
    program: str
    text: str
    client: str | None
    fields: Mapping[str, str]


Report = Callable[[list[Finding]], None]
Inspector = Callable[[list[Entry]], list[Finding]]
