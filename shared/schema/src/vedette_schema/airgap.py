"""Airgap bundles: the request for an export, and a bundle's description."""

from vedette_schema.markings import FeedTlp
from vedette_schema.wire import Positive, Timestamp, Wire

MEDIA_TYPE = "application/octet-stream"


class NewBundle(Wire):
    since: Positive | None = None  # the number of an earlier bundle
    max_tlp: FeedTlp = "clear"  # above clear, it adds what the caller's organisation has marked


class BundleHead(Wire):
    """The first signed line. Bundles link by id, since numbers repeat after a restore."""

    id: str
    number: int
    created_at: Timestamp
    since: int | None
    since_id: str | None
    indicators: int
    campaigns: int
    rules: int
    removals: int
    # These default to a bundle that holds no TLP-marked indicators.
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
