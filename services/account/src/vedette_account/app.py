"""Account's wiring."""

from vedette_account.authority import changes
from vedette_account.keys.issuing import PublishedKeys
from vedette_account.keys.routes import routes as keys
from vedette_account.sessions.routes import routes as sessions
from vedette_account.settings import AccountSettings
from vedette_account.users.passwords import Passwords
from vedette_account.users.routes import routes as users
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: AccountSettings) -> None:
    runtime.provide(Passwords(settings))
    runtime.owner.sections += [changes.snapshot_organisations, changes.snapshot_credentials]


service = Service(
    "account",
    "Users, organisations, sessions and API keys.",
    AccountSettings,
    [sessions, users, keys],
    wire,
    PublishedKeys(),
)
