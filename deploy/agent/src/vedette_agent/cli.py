"""The command vedette-agent."""

import fcntl
import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from vedette_agent import VERSION, enforcers, identity, logs, running
from vedette_agent.protection import Protection
from vedette_agent.reporting import Reporting
from vedette_agent.spool import Spool
from vedette_agent.sync import Removed, Sync
from vedette_client import ApiError, Vedette
from vedette_schema import ip

_PATH = click.Path(path_type=Path)


def _addresses(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    for value in values:
        if not ip.normalise(value):
            raise click.BadParameter(f"{value} is no address or range")
    return values


@click.command(context_settings={"auto_envvar_prefix": "VEDETTE_AGENT", "show_default": True})
@click.version_option(VERSION)
@click.option("--fleet-url", envvar="VEDETTE_FLEET_URL", required=True, help="Fleet's address.")
@click.option("--ca-file", envvar="VEDETTE_CA_FILE", help="The authority of fleet's certificate.")
@click.option("--state", type=_PATH, default="/var/lib/vedette-agent", help="The agent's folder.")
@click.option("--log", help="The sshd log to follow, or - for standard input.")
@click.option("--block-file", type=_PATH, help="Instead of blocked.txt in the agent's folder.")
@click.option("--nftables", is_flag=True, help="Also drop blocked addresses with nftables.")
@click.option("--never-block", multiple=True, callback=_addresses, help="An address or range.")
@click.option("--hostname", help="The name to enrol under, instead of the host's.")
@click.option("--tag", multiple=True, help="A tag to enrol with.")
def main(
    fleet_url: str,
    ca_file: str | None,
    state: Path,
    log: str | None,
    block_file: Path | None,
    nftables: bool,
    never_block: tuple[str, ...],
    hostname: str | None,
    tag: tuple[str, ...],
) -> None:
    """Report SSH brute force to fleet, and enforce its blocks.

    The first start enrols with the key in VEDETTE_TOKEN.
    """
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("vedette_agent").setLevel(logging.INFO)
    connect = partial(Vedette, fleet_url=fleet_url, ca_file=ca_file)
    outputs: list[enforcers.Enforcer] = [
        partial(enforcers.into_file, block_file or state / "blocked.txt")
    ]
    if nftables:
        outputs.append(enforcers.into_nftables)
    try:
        _claim(state)
        chunks = logs.standard_input() if log == "-" else logs.Tail(Path(log)) if log else None
        if not (me := identity.saved(state)):
            if not (token := os.environ.get("VEDETTE_TOKEN")):
                raise click.UsageError("to enrol, set VEDETTE_TOKEN to a key of the role enroller")
            with connect(token=token) as enroller:
                me = identity.enrol(state, enroller.fleet, hostname, list(tag))
        fleet = connect(token=me.key).fleet
        protection = Protection(state / "protection.json", outputs, never_block)
        sync = Sync(fleet, fleet_url, me.id, protection)
        reporting = Reporting(Spool(state / "spool.db"), protection)
        jobs: list[Callable[[], None]] = [
            sync.run,
            sync.listen,
            partial(reporting.deliver, partial(fleet.send_events, me.id)),
        ]
        if chunks is not None:
            jobs.append(partial(reporting.watch, chunks))
        click.echo(f"Running as {me.id}", err=True)
        running.run(jobs, protection)
    except Removed:
        identity.forget(state)
        raise click.ClickException("fleet has removed this agent; the next start enrols") from None
    except (ApiError, OSError) as error:
        raise click.ClickException(str(error)) from None


def _claim(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        # Never closed: the lock lasts as long as the process.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise click.ClickException(f"another agent is using {folder}") from None
