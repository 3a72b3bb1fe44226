"""The envelope, timestamps and field types that every service and client shares."""

from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_args

import msgspec
from msgspec import Meta

T = TypeVar("T")
W = TypeVar("W", bound=msgspec.Struct)

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

# Not blank, and no control characters. It avoids `$`, which differs in Python and JSON Schema.
NO_CONTROLS = r"^(?![\s\S]*[\x00-\x1f\x7f-\x9f])\s*\S"
Name = Annotated[str, Meta(min_length=1, max_length=255, pattern=NO_CONTROLS)]
Note = Annotated[str, Meta(max_length=4000)]
# Text that an attacker wrote: it is repaired, never refused.
FreeText = Annotated[str, Meta(extra={"free": True})]
Confidence = Annotated[float, Meta(ge=0, le=1)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=0, le=1_000_000_000)]
Positive = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Object = dict[str, Any]


class Timestamp(datetime):
    """A UTC time in whole milliseconds, so that what is served can be sent back as `since`."""

    __slots__ = ()

    @classmethod
    def of(cls, seconds: float) -> Self:
        return cls.fromtimestamp(int(seconds * 1000 + 0.001) / 1000, UTC)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read any ISO 8601 form. No zone means UTC."""
        text = text.strip().upper()
        head, space, offset = text.rpartition(" ")
        # An offset's plus sign arrives as a space when a query is not escaped.
        if space and ("T" in head or " " in head) and offset[:1].isdigit():
            text = f"{head}+{offset}"
        try:
            moment = cls.fromisoformat(text)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise ValueError("expected an ISO 8601 time, such as 2026-03-07T12:00:00Z") from None
        return moment.replace(microsecond=moment.microsecond // 1000 * 1000)

    def __str__(self) -> str:
        return self.isoformat(timespec="milliseconds")[:-6] + "Z"


EPOCH = Timestamp.of(0)


def not_after(now: Timestamp, claimed: Timestamp | None) -> Timestamp:
    """The time of an event: what its sender claims, unless that lies in the future."""
    return now if claimed is None or claimed > now else max(claimed, EPOCH)


class Wire(msgspec.Struct, rename="camel", kw_only=True):
    """A JSON object with camel-case names."""


def narrow(source: msgspec.Struct, kind: type[W], /, **more: Any) -> W:
    """A struct made of the source's fields of the same names, and of `more`."""
    for name in kind.__struct_fields__:
        if name not in more:
            more[name] = getattr(source, name)
    return kind(**more)


def org_id_field() -> Any:
    """An optional `org_id`, the one name that the API spells with an underscore."""
    return msgspec.field(name="org_id", default=None)


class Pagination(Wire):
    total: int
    page: int
    limit: int
    pages: int
    at_least: bool | msgspec.UnsetType = msgspec.UNSET  # counting stopped at `total`


class Success(Wire, Generic[T]):
    ok: bool
    data: T


class Collection(Wire, Generic[T]):
    ok: bool
    data: list[T]
    pagination: Pagination


class Failure(Wire):
    ok: bool
    error: str
    code: str


class Message(Wire):
    message: str


class AuditEntry(Wire):
    id: str
    action: Literal["create", "update", "delete", "query"]
    resource: str
    details: str
    api_key: str
    actor: str | None
    ip: str
    count: int
    timestamp: Timestamp


# A batch's rows often have the same timestamp.
_text, _parsed = lru_cache(maxsize=1024)(str), lru_cache(maxsize=1024)(Timestamp.parse)
_LONGEST_CACHED = 40


def _encode_custom(value: object) -> str:
    if isinstance(value, Timestamp):
        return _text(value)
    raise NotImplementedError(f"cannot encode {type(value).__name__}")


def decode_custom(kind: type, value: object) -> Timestamp:
    if isinstance(value, Timestamp):
        return value
    text = value if isinstance(value, str) else ""
    return _parsed(text) if len(text) <= _LONGEST_CACHED else Timestamp.parse(text)


encode = msgspec.json.Encoder(enc_hook=_encode_custom).encode


@cache
def decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, dec_hook=decode_custom)


def decode(raw: bytes | str | msgspec.Raw, kind: type[T]) -> T:
    decoded: T = decoder(kind).decode(raw)  # type: ignore[arg-type]
    return decoded
