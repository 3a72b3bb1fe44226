"""Subscriptions: imports that intel fetches on a schedule."""

from typing import Annotated, Literal

from msgspec import Meta

from vedette_schema.intel import Category, DateOrder, ImportFormat, ImportOptions
from vedette_schema.markings import GivenTlp
from vedette_schema.wire import Confidence, Name, Severity, Timestamp, Wire


class SecretHeader(Wire):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,100}$(?!\n)")]
    value: Annotated[str, Meta(pattern=r"^[ -~]{1,4000}$(?!\n)")]


class NewSubscription(Wire):
    url: Annotated[str, Meta(max_length=4000)]
    interval_minutes: Annotated[int, Meta(ge=1, le=7 * 24 * 60)] = 60
    header: SecretHeader | None = None
    source: Name | None = None
    category: Category | None = None
    severity: Severity | None = None
    confidence: Confidence | None = None
    campaign: Name | None = None
    format: ImportFormat | None = None
    historic: bool = True
    tlp: GivenTlp | None = None
    dates: DateOrder | None = None


class Subscription(Wire, kw_only=True):
    """It is `pending` while a fetch is due or under way. `error` is that of the last fetch."""

    id: str
    url: str
    options: ImportOptions
    header_name: str | None
    interval_minutes: int
    status: Literal["pending", "ok", "error"]
    error: str | None
    entries: int
    created_at: Timestamp
    checked_at: Timestamp | None
    due_at: Timestamp


class Refresh(Wire):
    force: bool = False
