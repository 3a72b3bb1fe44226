"""Assembles the service: its routes, shared parts and background jobs."""

from datetime import timedelta
from functools import partial
from pathlib import Path

from vedette_account.administration.invitations.routes import router as invitations
from vedette_account.administration.keys.lifecycle import PublishedKeys
from vedette_account.administration.keys.routes import router as keys
from vedette_account.administration.members.routes import router as members
from vedette_account.administration.orgs.routes import router as orgs
from vedette_account.administration.sso.routes import router as sso_setup
from vedette_account.authentication.addresses.routes import router as addresses
from vedette_account.authentication.attempts import store as attempts
from vedette_account.authentication.attempts.throttle import Throttle
from vedette_account.authentication.passkeys.routes import router as passkeys
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.routes import router as recovery
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.profile.routes import router as users
from vedette_account.authentication.sign_in.routes import router as sessions
from vedette_account.authentication.sso.routes import router as sso
from vedette_account.authentication.twofactor.routes import router as twofactor
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.freshness import IdleSessions
from vedette_account.mail import store as outbox
from vedette_account.mail.folder import MailFolderCleaner
from vedette_account.mail_sender import MailSender
from vedette_account.settings import AccountSettings
from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import router as sla
from vedette_runtime.access.session_uses import REPORT_SECONDS
from vedette_runtime.encryption.vault import SecretColumns
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service

_SECRETS = SecretColumns(
    "second factors",
    ("users.totp_secret", "sso_providers.sealed_secret"),
    b"totp secrets",
    "Backup codes still work, and an admin can give single sign-on its secret again.",
)


def wire(runtime: Runtime, settings: AccountSettings) -> None:
    count_minutes(runtime)
    hasher, throttle = PasswordHasher(settings), Throttle(runtime, settings)
    runtime.provide(hasher=hasher, throttle=throttle, verifier=PasswordVerifier(hasher, throttle))
    runtime.responder.sections += [changes.snapshot_organisations, changes.snapshot_credentials]
    # Mail is sent on a timer. If a reset request woke the sender, the request's duration could
    # reveal whether the address has an account.
    runtime.repeat("send mail", MailSender(runtime.db, settings).send_next, 0.25)
    runtime.repeat(
        "delete mail with ended tokens",
        MailFolderCleaner(runtime.db, Path(settings.mail_dir)).remove_ended,
        1,
    )
    idle = IdleSessions(runtime.db, settings.session_idle_seconds)
    runtime.responder.listeners.append(idle.hear)
    report = partial(runtime.directory.session_uses.report, idle.note)
    runtime.flush_every("note the use of sessions", report, REPORT_SECONDS)
    runtime.repeat("end idle sessions", idle.end, 1)
    runtime.limit_ahead("sessions", "used_at")
    runtime.limit_ahead("sessions", "proved_at")
    runtime.limit_ahead("outbox", "due_at", outbox.LEASE)
    runtime.limit_ahead("attempts", "at")
    runtime.retain("attempts", "at", attempts.KEPT)
    runtime.retain("reset_tokens", "expires_at", timedelta(0))
    runtime.retain("challenges", "expires_at", timedelta(0))
    runtime.retain("invitations", "expires_at", timedelta(0))


service = Service(
    "account",
    "Users, organisations, sessions, two-factor, single sign-on and API keys.",
    AccountSettings,
    [
        *(sessions, users, addresses, recovery, twofactor, passkeys, sso),
        *(keys, orgs, members, invitations, sso_setup, sla),
    ],
    wire,
    PublishedKeys(),
    _SECRETS,
)
