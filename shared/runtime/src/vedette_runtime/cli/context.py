"""What commands share: the settings, a transaction, and errors without a traceback."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import click
import psycopg

from vedette_runtime.clock import Clock
from vedette_runtime.db.migrations import SchemaTooNew, migrate
from vedette_runtime.db.pool import Database
from vedette_runtime.db.sessions import SharedSession
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import ApiError
from vedette_runtime.service import Service
from vedette_runtime.settings import BadSetting, S, load
from vedette_runtime.telemetry import logs

T = TypeVar("T")


def database_advice(error: psycopg.Error) -> str:
    # The driver quotes an address that it cannot parse, password and all.
    if error.sqlstate is None and isinstance(error, psycopg.ProgrammingError):
        return "VEDETTE_DATABASE_URL: expected postgresql://role:password@host:port/database"
    if isinstance(error, SharedSession):
        return f"VEDETTE_DATABASE_URL: {error}"
    cause = str(error).strip().splitlines()[0]
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return f"VEDETTE_DATABASE_URL: {cause}. The role must own a schema named as the service."
    return f"VEDETTE_DATABASE_URL: {cause}. Check that PostgreSQL runs there and knows the role."


class ExplainingGroup(click.Group):
    """Reports the errors that an operator can mend as one line, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BadSetting, SchemaTooNew, ApiError) as error:
            raise click.ClickException(str(error)) from None
        except psycopg.Error as error:
            raise click.ClickException(database_advice(error)) from None


def configured(service: Service[S]) -> S:
    settings = load(service.settings, os.environ)
    logs.configure(service.name, settings.log_level)
    return settings


def in_transaction(service: Service[Any], work: Callable[[Transaction], Awaitable[T]]) -> T:
    """Do a command's work. A running service publishes its events, now or at its next start."""
    url = configured(service).database_url
    migrate(url, service.name)
    return asyncio.run(transact(url, service.name, work))


async def transact(url: str, schema: str, work: Callable[[Transaction], Awaitable[T]]) -> T:
    db = Database(url, schema, 2, Clock())
    try:
        await db.watch()
        async with db.transaction() as tx:
            return await work(tx)
    finally:
        await db.close()
