"""What indicators can be searched by."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.indicators import MAX_BYTES, IndicatorType
from vedette_schema.intel import Category, Status
from vedette_schema.wire import NO_CONTROLS, Name, Percent, Timestamp, Wire

ExportFormat = Literal["jsonl", "csv", "stix", "misp"]
Text = Annotated[str, Meta(max_length=MAX_BYTES, pattern=NO_CONTROLS)]


class IocFilter(Wire):
    """An indicator must pass all that are given. `after` includes its time, and `before` not."""

    q: Text | None = None
    within: Name | None = None
    type: IndicatorType | None = None
    source: str | None = None
    min_reputation: Percent | None = None
    max_reputation: Percent | None = None
    status: Status | None = None
    listed: bool | None = None
    category: Category | None = None
    campaign: str | None = None
    tag: Name | None = None
    malware: Name | None = None
    country: Name | None = None
    asn: Name | None = None
    import_: Name | None = field(name="import", default=None)
    since: Timestamp | None = None
    first_seen_after: Timestamp | None = None
    first_seen_before: Timestamp | None = None
    last_seen_after: Timestamp | None = None
    last_seen_before: Timestamp | None = None
