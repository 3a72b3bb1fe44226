"""Account's settings."""

from typing import Annotated, Literal

from vedette_domain.settings import DomainSettings, is_web_address
from vedette_runtime.settings import BadSetting, about, check_ranges


class AccountSettings(DomainSettings, kw_only=True, frozen=True):
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 3000
    secret_key: Annotated[str, about("Encrypts stored secrets. 32 or more random characters.")]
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
    accounts_per_password: Annotated[
        int, about("Accounts on which one wrong password may be tried in an hour.", least=2)
    ] = 10
    wrong_codes: Annotated[int, about("Wrong codes in 5 minutes, per account.", least=1)] = 5
    reset_mails_per_hour: Annotated[
        int, about("Per account. Verification and recovery mails each have as many.", least=1)
    ] = 5
    session_idle_seconds: Annotated[
        int, about("A session ends when no service has seen it for this long.", least=5)
    ] = 3600
    max_sessions: Annotated[int, about("Per user. One more ends the idlest.", least=1)] = 100
    pwned_passwords_url: Annotated[
        str | None, about("A Pwned Passwords range API, to refuse more breached passwords.")
    ] = None
    sso_private_ranges: Annotated[
        tuple[str, ...],
        about("Private addresses and ranges that trusted organisations' providers may use."),
    ] = ()
    totp_issuer: Annotated[str, about("The name that authenticator apps show.")] = "Vedette"
    mail_dir: Annotated[str, about("Where mail goes while no SMTP host is set.")] = "mail"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges("VEDETTE_SSO_PRIVATE_RANGES", self.sso_private_ranges)
        if self.pwned_passwords_url and not is_web_address(self.pwned_passwords_url):
            raise BadSetting("VEDETTE_PWNED_PASSWORDS_URL: expected an http or https address")
        if ":" in self.totp_issuer:
            raise BadSetting("VEDETTE_TOTP_ISSUER: must not contain a colon")
