"""The command vedette-agent and its subcommands."""

from vedette_agent.cli import install, replay, status, undo
from vedette_agent.cli.run import main

for command in (status.status, replay.replay, undo.undo, install.install, install.uninstall):
    main.add_command(command)

__all__ = ["main"]
