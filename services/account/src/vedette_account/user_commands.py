"""`users`: what an operator can do to an account from the command line."""

import sys

import click
import msgspec

from vedette_account.app import service
from vedette_account.authentication.addresses import takeover
from vedette_account.authentication.passwords import lifecycle as passwords
from vedette_account.authentication.passwords import strength
from vedette_account.authentication.passwords.hashing import hash_password
from vedette_account.authentication.twofactor import factors
from vedette_account.identity.access import changes
from vedette_account.identity.users import accounts, store
from vedette_domain import emails
from vedette_runtime.access import store as access
from vedette_runtime.audit import store as audit
from vedette_runtime.cli.context import configured, in_transaction
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.errors import NotFound
from vedette_schema.access import DEFAULT_ORG, USER_ROLES, UserRole
from vedette_schema.account import SignUp

_ORIGIN = "the operator's command line"
_from_stdin = click.option("--password-stdin", is_flag=True, help="Read the password, do not ask.")


@click.group()
def users() -> None:
    """Manage users."""


@users.command()
@click.option("--email", required=True)
@click.option("--name", required=True)
@click.option("--org", default=DEFAULT_ORG, show_default=True)
@click.option("--role", type=click.Choice(USER_ROLES), default="admin", show_default=True)
@click.option("--operator", is_flag=True, help="The same as --role operator.")
@_from_stdin
def create(
    email: str, name: str, org: str, role: UserRole, operator: bool, password_stdin: bool
) -> None:
    """Create a user. This is the only way to the first operator."""
    form = _form(email, name, password_stdin)

    async def work(tx: Transaction) -> str:
        await changes.lock(tx)
        await changes.adopt(tx, org)
        await _check_strength(tx, form.password, form.email, form.name, org)
        user = await accounts.create(
            tx,
            org_id=org,
            role="operator" if operator else role,
            email=form.email,
            email_verified=True,
            name=form.name,
            password_hash=hash_password(form.password),
        )
        audit.record(tx, audit.command_line(org), "create", "users", f"{user.role} {user.email}")
        return f"Created {user.email}, {user.role} in {org}."

    click.echo(in_transaction(service, work))


@users.command("reset-password")
@click.argument("email")
@click.option(
    "--take-over", is_flag=True, help="Someone else made the account: end its keys and factors too."
)
@_from_stdin
def reset_password(email: str, take_over: bool, password_stdin: bool) -> None:
    """Set a user's password, and end their sessions."""
    password = _form(email, "unchanged", password_stdin).password

    async def work(tx: Transaction) -> str:
        user = await _lock(tx, email, "Reset the password of")
        await _check_strength(tx, password, user.email, user.name, user.org_id)
        if take_over:
            await takeover.by_reset(tx, user, configured(service))
        changed = await passwords.replace(tx, user, hash_password(password), _ORIGIN)
        keys = [f"Still works: {key.id}, the {key.role} key {key.name}" for key in changed.keys]
        return "\n".join([changed.message, *keys])

    click.echo(in_transaction(service, work))


@users.command("reset-totp")
@click.argument("email")
def reset_totp(email: str) -> None:
    """Remove a user's authenticator app and passkeys. Make sure first who is asking."""

    async def work(tx: Transaction) -> None:
        user = await _lock(tx, email, "Turned two-factor off for")
        await factors.remove_lost(tx, user, _ORIGIN)

    in_transaction(service, work)
    click.echo("Two-factor is off.")


async def _lock(tx: Transaction, email: str, deed: str) -> store.User:
    await changes.lock(tx)
    if (user := await store.by_email(tx, emails.normalise(email))) is None:
        raise NotFound("No user has that address.")
    audit.record(tx, audit.command_line(user.org_id), "update", "users", f"{deed} {user.email}")
    return user


def _form(email: str, name: str, from_stdin: bool) -> SignUp:
    """Read a password, and validate it, the address and the name as a sign-up would."""
    if from_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    given = {"email": emails.normalise(email), "name": name, "password": password}
    return decode_body(msgspec.json.encode(given), SignUp)


async def _check_strength(
    tx: Transaction, password: str, email: str, name: str, org_id: str
) -> None:
    org = await access.organisation(tx, org_id)
    names = [name, org.name] if org else [name]
    await strength.check(password, "password", configured(service), email=email, names=names)
