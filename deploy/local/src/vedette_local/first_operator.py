"""The operator's user and key, made with account's own commands."""

from vedette_local.errors import LocalError
from vedette_local.services import Service

EMAIL = "admin@vedette.test"


def create_user(account: Service, password: str) -> None:
    options = ("--operator", "--email", EMAIL, "--name", "Operator", "--password-stdin")
    command = account.command("operator", "users", "create", *options)
    try:
        command.run(password)
    except LocalError:
        # An interrupted first start may have got this far, with the same password.
        if "already" not in command.output():
            raise


def create_key(account: Service) -> str:
    options = ("--name", "vedette up", "--role", "operator")
    return account.command("operator", "keys", "create", *options).run().strip()
