"""Account's wiring."""

from datetime import timedelta
from pathlib import Path

from vedette_account.authority import changes
from vedette_account.guesses import store as attempts
from vedette_account.guesses.throttle import Throttle
from vedette_account.invitations.routes import routes as invitations
from vedette_account.keys.issuing import PublishedKeys
from vedette_account.keys.routes import routes as keys
from vedette_account.mail import store as outbox
from vedette_account.mail.folder import Sweeper
from vedette_account.mail.sender import Sender
from vedette_account.members.routes import routes as members
from vedette_account.orgs.routes import routes as orgs
from vedette_account.passwords.hashing import Passwords
from vedette_account.passwords.proof import Proofs
from vedette_account.passwords.routes import routes as recovery
from vedette_account.sessions.routes import routes as sessions
from vedette_account.settings import AccountSettings
from vedette_account.twofactor.routes import routes as twofactor
from vedette_account.twofactor.store import SECRETS
from vedette_account.users.routes import routes as users
from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import routes as sla
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: AccountSettings) -> None:
    count_minutes(runtime)
    passwords, throttle = Passwords(settings), Throttle(runtime, settings)
    runtime.provide(passwords, throttle, Proofs(passwords, throttle))
    runtime.owner.sections += [changes.snapshot_organisations, changes.snapshot_credentials]
    # On a timer and not woken by the request, whose timing would then depend on the address.
    runtime.repeat("send mail", Sender(runtime.db, settings).send_next, 0.25)
    runtime.repeat("sweep mail", Sweeper(runtime.db, Path(settings.mail_dir)).remove_ended, 1)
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
