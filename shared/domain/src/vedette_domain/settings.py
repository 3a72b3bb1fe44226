"""The settings of the rules in this package."""

from typing import Annotated

from vedette_runtime.settings import KIB, MIB, Settings, about, check_ranges


class DomainSettings(Settings, kw_only=True, frozen=True):
    account_silence_seconds: Annotated[
        int,
        about(
            "How long intel and fleet honour account's sessions and keys without word from it.",
            least=30,
        ),
    ] = 900
    max_object_bytes: Annotated[int, about("Largest free-form object.", least=256)] = 64 * KIB
    max_untrusted_object_bytes: Annotated[
        int, about("The same, from an untrusted organisation.", least=256)
    ] = 2 * KIB
    max_object_depth: Annotated[int, about("Deepest free-form object.", least=2, most=200)] = 32
    stored_bytes_per_day: Annotated[int, about("Per agent or community key.", least=1)] = 64 * MIB
    sla_target: Annotated[
        float, about("The percentage of availability that is promised.", least=0, most=100)
    ] = 99.9
    airgap: Annotated[
        bool, about("Call nothing but the database, the bus, the mail server and the ranges below.")
    ] = False
    airgap_ranges: Annotated[
        tuple[str, ...], about("Addresses and ranges that channels and subscriptions may then use.")
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges("VEDETTE_AIRGAP_RANGES", self.airgap_ranges)
