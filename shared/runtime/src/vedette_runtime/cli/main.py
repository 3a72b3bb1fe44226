"""A service's command, with the verbs that all of them share."""

import signal
import sys
from typing import Any

import click

from vedette_runtime import __version__
from vedette_runtime.cli.check import check
from vedette_runtime.cli.context import ExplainingGroup, configured
from vedette_runtime.cli.keys import keys
from vedette_runtime.cli.parked import parked
from vedette_runtime.cli.rotate_secrets import rotate_secrets
from vedette_runtime.db import migrations
from vedette_runtime.db.startup import migrate_when_up
from vedette_runtime.service import Service
from vedette_runtime.web import server


@click.command()
@click.pass_obj
def serve(service: Service[Any]) -> None:
    """Wait for the database, migrate it, then serve until told to stop."""
    settings = configured(service)
    # A container's first process ignores a signal for which it has no handler.
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        migrate_when_up(settings.database_url, service.name)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    server.serve(service, settings)


@click.command()
@click.pass_obj
def migrate(service: Service[Any]) -> None:
    """Bring the database up to date."""
    applied = migrations.migrate(configured(service).database_url, service.name)
    click.echo("\n".join(f"Applied {name}" for name in applied) or "Nothing to apply.")


def command_for(service: Service[Any], *more: click.Command) -> click.Group:
    group = ExplainingGroup(
        f"vedette-{service.name}",
        commands=[serve, migrate, check, keys, parked, rotate_secrets, *more],
        help=f"{service.summary} Settings are VEDETTE_* environment variables.",
        context_settings={"obj": service},
    )
    return click.version_option(__version__, prog_name=group.name)(group)
