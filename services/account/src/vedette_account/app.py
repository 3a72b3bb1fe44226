"""Assembles the service: its routes, shared parts and background jobs."""

from datetime import timedelta
from pathlib import Path

from vedette_account.administration.invitations.routes import router as invitations
from vedette_account.administration.keys.lifecycle import PublishedKeys
from vedette_account.administration.keys.routes import router as keys
from vedette_account.administration.members.routes import router as members
from vedette_account.administration.orgs.routes import router as orgs
from vedette_account.authentication.attempts import store as attempts
from vedette_account.authentication.attempts.throttle import Throttle
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.routes import router as recovery
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.profile.routes import router as users
from vedette_account.authentication.sign_in.routes import router as sessions
from vedette_account.authentication.twofactor.routes import router as twofactor
from vedette_account.authentication.twofactor.store import SECRETS
from vedette_account.identity.access import changes
from vedette_account.mail import store as outbox
from vedette_account.mail.folder import MailFolderCleaner
from vedette_account.mail_sender import MailSender
from vedette_account.settings import AccountSettings
from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import router as sla
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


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
    runtime.limit_ahead("outbox", "due_at", outbox.LEASE)
    runtime.limit_ahead("attempts", "at")
    runtime.retain("attempts", "at", attempts.KEPT)
    runtime.retain("reset_tokens", "expires_at", timedelta(0))
    runtime.retain("invitations", "expires_at", timedelta(0))


service = Service(
    "account",
    "Users, organisations, sessions, two-factor and API keys.",
    AccountSettings,
    [sessions, users, recovery, twofactor, keys, orgs, members, invitations, sla],
    wire,
    PublishedKeys(),
    SECRETS,
)
