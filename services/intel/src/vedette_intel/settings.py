"""Intel's settings."""

from typing import Annotated, Literal

from vedette_intel.protection.builtin import Part
from vedette_runtime.settings import MAX_DAYS, MIB, Settings, about


class IntelSettings(Settings, kw_only=True, frozen=True):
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
    max_import_bytes: Annotated[int, about("Largest import, also unpacked.", least=1)] = 256 * MIB
    feed_cache_bytes: Annotated[int, about("Built feeds kept by each worker.", least=1)] = 96 * MIB
    sighting_days: Annotated[int, about("How long sightings are kept.", least=1, most=MAX_DAYS)] = (
        90
    )
