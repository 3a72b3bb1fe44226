"""The command vedette-fleet."""

from vedette_fleet.app import service
from vedette_runtime.cli.main import command_for

main = command_for(service)
