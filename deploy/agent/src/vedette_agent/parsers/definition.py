"""What a parser's TOML file may hold. docs/guides/administrator/parsers.md explains each key."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from vedette_schema.wire import Name, Severity

IGNORE = "ignore"

EventType = Annotated[str, Meta(pattern="^[a-z][a-z0-9_]*$", max_length=64)]
Stage = Literal["accepted", "unwelcome", "password", "pam", "interactive", "cut off", "left"]


class Detection(Struct, forbid_unknown_fields=True):
    event: EventType
    name: str = ""
    pattern: str | None = None
    when: dict[str, str] = {}
    severity: Severity = "medium"
    after: Annotated[int, Meta(ge=0, le=1000)] = 0
    within: str = "10m"
    distinct: str | None = None
    cancels: str | None = None
    after_challenge: bool = False
    stage: Stage | None = None


class Example(Struct, forbid_unknown_fields=True):
    line: str
    event: str | None = None
    address: str | None = None
    user: str | None = None


class Definition(Struct, forbid_unknown_fields=True):
    service: Name
    examples: Annotated[list[Example], Meta(min_length=1)] = field(name="example")
    detections: list[Detection] = field(name="detection", default=[])
    define: dict[str, str] = {}
    files: list[str] = []
    stored_passwords: bool = False

    # Messages in syslog and the journal.
    program: str | None = None
    users: list[str] = []
    commands: list[str] = []
    headless: bool = False

    # A log with a format of its own.
    lines: list[str] = []
    json: dict[str, list[str]] = {}
    required: list[str] = []
    web: Literal["format", "detections"] | None = None

    # Logs that cut lines, or let a client break them.
    max_length: int | None = None
    spill: int = 0
    forgeable: bool = False
