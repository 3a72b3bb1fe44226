"""Airgap bundles: what is asked for, and what is told of one."""

from vedette_schema.markings import FeedTlp
from vedette_schema.wire import Positive, Timestamp, Wire

MEDIA_TYPE = "application/octet-stream"


class NewBundle(Wire):
    since: Positive | None = None  # the number of an earlier bundle
    max_tlp: FeedTlp = "clear"  # above clear, it adds what the caller's organisation has marked


class BundleHead(Wire):
    """The first signed line. Ids chain bundles, because a restore makes numbers repeat."""

    id: str
    number: int
    created_at: Timestamp
    since: int | None
    since_id: str | None
    indicators: int
    campaigns: int
    rules: int
    removals: int
    # A head without these is of a bundle that has no marked section.
    max_tlp: FeedTlp = "clear"
    marked: int = 0


class Imported(Wire):
    bundle: BundleHead
    retracted: int
    warnings: list[str]


class AirgapStatus(Wire):
    imported: BundleHead | None
    imported_at: Timestamp | None
    age_seconds: int | None  # since the imported bundle was made
    unfinished: BundleHead | None
    exported: BundleHead | None
    public_key: str | None
    trusted_keys: list[str]
