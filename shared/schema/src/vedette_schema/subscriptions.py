"""Subscriptions: imports that intel fetches on a schedule."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from vedette_schema.intel import Category, DateOrder, ImportFormat, ImportOptions
from vedette_schema.markings import GivenTlp
from vedette_schema.wire import Confidence, Name, Severity, Timestamp, Wire

SIGHTED_DAYS = 30
_Url = Annotated[str, Meta(max_length=4000)]
_Minutes = Annotated[int, Meta(ge=1, le=7 * 24 * 60)]


class SecretHeader(Wire):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,100}$(?!\n)")]
    value: Annotated[str, Meta(pattern=r"^[ -~]{1,4000}$(?!\n)")]


class NewSubscription(Wire):
    url: _Url
    interval_minutes: _Minutes = 60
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


class SubscriptionChange(Wire):
    """What is left out stays, and null removes a setting. `tlp` must be as it was."""

    paused: bool | UnsetType = UNSET
    url: _Url | UnsetType = UNSET
    interval_minutes: _Minutes | UnsetType = UNSET
    header: SecretHeader | UnsetType | None = UNSET
    source: Name | UnsetType = UNSET
    category: Category | UnsetType | None = UNSET
    severity: Severity | UnsetType | None = UNSET
    confidence: Confidence | UnsetType | None = UNSET
    campaign: Name | UnsetType | None = UNSET
    format: ImportFormat | UnsetType | None = UNSET
    historic: bool | UnsetType = UNSET
    tlp: GivenTlp | UnsetType | None = UNSET
    dates: DateOrder | UnsetType | None = UNSET


class Overlap(Wire):
    """How many live entries the subscription with this `id` has too."""

    id: str
    entries: int


class Contribution(Wire):
    """Counts of the `live` entries: those that have not ended or been taken back.

    No other subscription has the `unique` ones. `sighted` is over the last 30 days.
    """

    live: int
    listed: int
    unique: int
    sighted: int
    allowlisted: int
    overlaps: list[Overlap]


class Subscription(Wire, kw_only=True):
    """It is `pending` while a fetch is due or under way. `error` is that of the last fetch.

    `failures` counts the fetches in a row that failed. `contribution` is given only on request.
    """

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
    paused: bool = False
    failures: int = 0
    succeeded_at: Timestamp | None = None
    contribution: Contribution | None = None


class Refresh(Wire):
    force: bool = False
