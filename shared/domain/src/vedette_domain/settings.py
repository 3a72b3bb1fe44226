"""The settings of the rules in this package."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from vedette_runtime.settings import KIB, MAX_DAYS, MIB, BadSetting, Settings, about, check_ranges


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
    retention_slack_days: Annotated[
        int,
        about(
            "How much longer events and sightings may stay, to be dropped a partition at a time.",
            least=0,
            most=MAX_DAYS,
        ),
    ] = 0
    sla_target: Annotated[
        float, about("The percentage of availability that is promised.", least=0, most=100)
    ] = 99.9
    airgap: Annotated[
        bool, about("Call nothing but the database, the bus, the mail server and the ranges below.")
    ] = False
    airgap_ranges: Annotated[
        tuple[str, ...], about("Addresses and ranges that a service may then also call.")
    ] = ()
    portal_url: Annotated[
        str | None, about("The console's address, for links in mail and channels. None: no links.")
    ] = None
    mail_from: Annotated[str, about("The sender of mail.")] = "Vedette <vedette@localhost>"
    smtp_host: Annotated[str | None, about("The mail server, for account and fleet.")] = None
    smtp_port: Annotated[int, about("Its port.", least=1, most=65535)] = 587
    smtp_security: Annotated[
        Literal["starttls", "tls", "none"],
        about("With starttls, a server without it gets nothing."),
    ] = "starttls"
    smtp_username: Annotated[str | None, about("For authentication.")] = None
    smtp_password: Annotated[str | None, about("For authentication.")] = None
    smtp_ca: Annotated[str | None, about("A private authority to trust (PEM file).")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges("VEDETTE_AIRGAP_RANGES", self.airgap_ranges)
        if self.portal_url and not is_web_address(self.portal_url):
            raise BadSetting("VEDETTE_PORTAL_URL: expected an address such as https://soc.example")
        if "@" not in self.mail_from or not self.mail_from.isprintable():
            raise BadSetting("VEDETTE_MAIL_FROM: expected an e-mail address")
        if (self.smtp_username is None) != (self.smtp_password is None):
            raise BadSetting("VEDETTE_SMTP_USERNAME and VEDETTE_SMTP_PASSWORD: set both or neither")
        if self.smtp_ca and not Path(self.smtp_ca).is_file():
            raise BadSetting(f"VEDETTE_SMTP_CA: {self.smtp_ca} is not a file")


def is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and not url.fragment
