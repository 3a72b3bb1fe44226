"""The command vedette-intel."""

from vedette_intel.app import service
from vedette_runtime.cli.main import command_for

main = command_for(service)
