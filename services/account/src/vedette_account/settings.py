"""Account's settings."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from vedette_domain.settings import DomainSettings
from vedette_runtime.settings import BadSetting, about


class AccountSettings(DomainSettings, kw_only=True, frozen=True):
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 3000
    secret_key: Annotated[str, about("Encrypts two-factor secrets. 32 or more random characters.")]
    signup: Annotated[
        Literal["invite", "open"], about("Whether anyone may sign up, or only the invited.")
    ] = "invite"
    signups_per_hour: Annotated[int, about("Per address. 0 is no limit.", least=0)] = 20
    max_keys: Annotated[int, about("Live API keys per organisation.", least=1)] = 200
    max_members: Annotated[
        int, about("Members and open invitations together, per organisation.", least=1)
    ] = 10_000
    invitations_per_day: Annotated[int, about("Per untrusted organisation.", least=1)] = 50
    hash_threads: Annotated[int, about("Passwords hashed at once, 19 MiB each.", least=1)] = 2
    hash_queue: Annotated[int, about("Passwords that may wait for a thread.", least=1)] = 100
    failures_per_address: Annotated[
        int, about("Failures in 5 minutes, for one account from one address.", least=1)
    ] = 10
    failures_per_account: Annotated[int, about("Failures an hour, per account.", least=1)] = 300
    wrong_codes: Annotated[int, about("Wrong codes in 5 minutes, per account.", least=1)] = 5
    reset_mails_per_hour: Annotated[int, about("Per account.", least=1)] = 5
    totp_issuer: Annotated[str, about("The name that authenticator apps show.")] = "Vedette"
    portal_url: Annotated[str | None, about("Where links in mail lead. None: tokens only.")] = None
    mail_from: Annotated[str, about("The sender of mail.")] = "Vedette <vedette@localhost>"
    mail_dir: Annotated[str, about("Where mail goes while no SMTP host is set.")] = "mail"
    smtp_host: Annotated[str | None, about("The mail server.")] = None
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
        if self.portal_url and not _is_web_address(self.portal_url):
            raise BadSetting("VEDETTE_PORTAL_URL: expected an address such as https://soc.example")
        if ":" in self.totp_issuer:
            raise BadSetting("VEDETTE_TOTP_ISSUER: must not contain a colon")
        if "@" not in self.mail_from or not self.mail_from.isprintable():
            raise BadSetting("VEDETTE_MAIL_FROM: expected an e-mail address")
        if (self.smtp_username is None) != (self.smtp_password is None):
            raise BadSetting("VEDETTE_SMTP_USERNAME and VEDETTE_SMTP_PASSWORD: set both or neither")
        if self.smtp_ca and not Path(self.smtp_ca).is_file():
            raise BadSetting(f"VEDETTE_SMTP_CA: {self.smtp_ca} is not a file")


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and not url.fragment
