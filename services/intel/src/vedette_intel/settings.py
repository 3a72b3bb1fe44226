"""Intel's settings."""

from typing import Annotated, Literal

import maxminddb

from vedette_domain.agent_updates import BundleSettings
from vedette_domain.protected.builtin import Part
from vedette_runtime.settings import MAX_DAYS, MIB, BadSetting, about
from vedette_schema.signing import KEY


class IntelSettings(BundleSettings, kw_only=True, frozen=True):
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 4000
    community: Annotated[
        Literal["off", "read", "open"],
        about("read allows anonymous reads; open also gives anyone a reporter key."),
    ] = "off"
    unprotect: Annotated[
        tuple[Part, ...], about("Parts of the built-in protection to switch off.")
    ] = ()
    lookups_per_minute: Annotated[int, about("Per key.", least=1)] = 12_000
    writes_per_minute: Annotated[int, about("Per key.", least=1)] = 3000
    lists_per_minute: Annotated[int, about("Lists and queries, per key.", least=1)] = 600
    feeds_per_minute: Annotated[int, about("Per key.", least=1)] = 300
    community_share: Annotated[
        float, about("The part of those four that the community tier gets.", least=0, most=1)
    ] = 0.1
    max_import_bytes: Annotated[int, about("Largest import, also unpacked.", least=1)] = 4096 * MIB
    max_subscription_bytes: Annotated[
        int, about("The same for a subscription, if that is lower.", least=1)
    ] = 256 * MIB
    max_document_bytes: Annotated[
        int, about("The same for a JSON, STIX, MISP, PDF or HTML file, or a spreadsheet.", least=1)
    ] = 32 * MIB
    max_import_entries: Annotated[int, about("In one file.", least=1)] = 40_000_000
    max_imports: Annotated[int, about("Per organisation.", least=1)] = 250_000
    max_subscriptions: Annotated[int, about("Per organisation.", least=1)] = 1000
    max_overrides: Annotated[
        int, about("Allowlist entries per organisation, and as many pins.", least=1)
    ] = 10_000
    max_annotations: Annotated[int, about("Tags and notes per organisation.", least=1)] = 100_000
    max_detection_rules: Annotated[int, about("Of all families together.", least=1)] = 50_000
    sighting_days: Annotated[int, about("How long sightings are kept.", least=1, most=MAX_DAYS)] = (
        90
    )
    community_days: Annotated[
        int,
        about(
            "Idle days until what only the community reported is deleted.", least=1, most=MAX_DAYS
        ),
    ] = 30
    community_keys_per_day: Annotated[int, about("Per address.", least=1)] = 5
    country_database: Annotated[
        str | None, about("A MaxMind-format file, for better countries than the registries'.")
    ] = None
    asn_database: Annotated[str | None, about("A MaxMind-format file, for `asn`.")] = None
    airgap_signing_key: Annotated[
        str | None, about("The private key that signs airgap bundles.")
    ] = None
    airgap_trusted_keys: Annotated[
        tuple[str, ...], about("The public keys whose airgap bundles may be imported.")
    ] = ()
    max_airgap_bytes: Annotated[int, about("Largest airgap bundle.", least=1)] = 1024 * MIB

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.airgap_signing_key and not KEY.fullmatch(self.airgap_signing_key):
            raise BadSetting("VEDETTE_AIRGAP_SIGNING_KEY: expected 64 lower-case hex digits")
        if not all(map(KEY.fullmatch, self.airgap_trusted_keys)):
            raise BadSetting("VEDETTE_AIRGAP_TRUSTED_KEYS: expected 64 lower-case hex digits each")
        for name, path in (("COUNTRY", self.country_database), ("ASN", self.asn_database)):
            try:
                if path:
                    maxminddb.open_database(path).close()
            except (OSError, maxminddb.InvalidDatabaseError) as error:
                raise BadSetting(f"VEDETTE_{name}_DATABASE: {error}") from None
