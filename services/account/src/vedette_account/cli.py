"""The command vedette-account."""

from vedette_account.app import service
from vedette_account.user_commands import users
from vedette_runtime.cli.main import command_for

main = command_for(service, users)
