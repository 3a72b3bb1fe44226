"""`check`: what is wrong with the settings, the database or the bus, and how to mend it."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click
import psycopg
from nats.aio.client import Client
from nats.js.client import JetStreamContext
from nats.js.errors import NotFoundError

from vedette_runtime.cli.context import configured, database_advice, transact
from vedette_runtime.clock import Clock
from vedette_runtime.db import migrations
from vedette_runtime.encryption import rotation
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Unavailable
from vedette_runtime.events.bus import Bus, on_the_bus, stream_name
from vedette_runtime.events.stall_probes import fetch_probe, store_probe
from vedette_runtime.service import Service
from vedette_runtime.settings import Settings

Finding = tuple[bool, str]
_UP_TO_DATE = "up to date"
_STALL_ADVICE = "see that its disk has room, and restart it."


@click.command()
@click.pass_obj
def check(service: Service[Any]) -> None:
    """Check the settings, the database and the bus."""
    settings = configured(service)
    findings = {
        "settings": (True, "valid"),
        "database": _database(service.name, settings),
        "bus": asyncio.run(_bus(service, settings)),
    }
    if service.secrets and findings["database"] == (True, _UP_TO_DATE):
        vault = Vault(settings, service.secrets)
        findings["secrets"] = asyncio.run(_secrets(service.name, settings, vault))
    for part, (good, text) in findings.items():
        click.echo(f"{'ok' if good else 'FAILED':7}{part}: {text}")
    if not all(good for good, _ in findings.values()):
        raise SystemExit(1)


def _database(name: str, settings: Settings) -> Finding:
    try:
        with migrations.connect(settings.database_url, name) as connection:
            if connection.info.server_version < 150000:
                return False, "PostgreSQL 15 or later is needed."
            if connection.info.parameter_status("server_encoding") != "UTF8":
                return False, "The database must be created with ENCODING 'UTF8'."
            waiting = len(migrations.pending(connection, name))
    except psycopg.Error as error:
        return False, database_advice(error)
    except migrations.SchemaTooNew as error:
        return False, str(error)
    return True, f"{waiting} migrations wait for `serve` or `migrate`" if waiting else _UP_TO_DATE


async def _secrets(name: str, settings: Settings, vault: Vault) -> Finding:
    try:
        cause = await transact(settings.database_url, name, lambda tx: rotation.fault(tx, vault))
    except Unavailable as error:
        cause = str(error)
    if cause:
        return False, cause
    if not vault.has_key:
        return True, f"VEDETTE_SECRET_KEY is not set, so no {vault.place.things} can be made"
    return True, "the key opens all of them"


async def _bus(service: Service[Any], settings: Settings) -> Finding:
    if not settings.nats_url:
        return True, "none is set, so this service runs by itself"
    name, client = service.name, Client()
    owners = [follower.owner for follower in service.assemble(settings, Clock()).followers]
    try:
        with on_the_bus():
            await Bus(name, settings.nats_url).connect(client, asyncio.Event(), attempts=1)
            try:
                await client.jetstream(timeout=2).stream_info(stream_name(name))
            except NotFoundError:
                return True, "connected; `serve` will create the stream"
            return await _probe(client.jetstream(timeout=2), name, owners)
    except Unavailable as error:
        return False, (
            f"{error}. Check that VEDETTE_NATS_URL names a running server with JetStream on, "
            f"and the user {name}. If it does, it has stalled: {_STALL_ADVICE}"
        )
    finally:
        with suppress(Exception):  # a refused client has a socket, but little else to close
            await asyncio.wait_for(client.close(), 1)


async def _probe(jetstream: JetStreamContext, name: str, owners: Sequence[str]) -> Finding:
    work = "store events"
    try:
        await store_probe(jetstream, name, secrets.token_hex(8))
        for owner in owners:
            work = f"deliver {owner}'s events"
            with on_the_bus(), suppress(NotFoundError):  # `serve` makes the consumer
                await jetstream.consumer_info(stream_name(owner), name)
                await fetch_probe(await jetstream.pull_subscribe_bind(name, stream_name(owner)))
    except Unavailable as error:
        return False, f"stalled, and does not {work} ({error}). To mend it, {_STALL_ADVICE}"
    return True, "connected"
