"""`users`: what an operator can do to an account from the command line."""

import sys

import click
import msgspec

from vedette_account.app import service
from vedette_account.authority import changes
from vedette_account.users import addresses, people
from vedette_account.users.passwords import hash_password
from vedette_runtime.audit import store as audit
from vedette_runtime.cli.context import explained, in_transaction
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.decoding import decode_body
from vedette_schema.access import DEFAULT_ORG, USER_ROLES, UserRole
from vedette_schema.account import SignUp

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
    given = {"email": email, "name": name, "password": _password(password_stdin)}
    with explained():
        form = decode_body(msgspec.json.encode(given), SignUp)

    async def work(tx: Transaction) -> str:
        await changes.lock(tx)
        await changes.adopt(tx, org)
        user = await people.create(
            tx,
            org_id=org,
            role="operator" if operator else role,
            email=addresses.normalise(form.email),
            name=form.name,
            password_hash=hash_password(form.password),
        )
        audit.record(tx, audit.command_line(org), "create", "users", f"{user.role} {user.email}")
        return f"Created {user.email}, {user.role} in {org}."

    click.echo(in_transaction(service, work))


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
