"""The command vedette-agent."""

import fcntl
import logging
import os
import socket
import time
from contextlib import closing, suppress
from pathlib import Path

import click

from vedette_agent import VERSION, threads
from vedette_agent.blocking import protection_state
from vedette_agent.blocking.enforcement import Enforcement, Enforcer
from vedette_agent.blocking.enforcers.block_file import BlockFile
from vedette_agent.blocking.enforcers.nftables import Nftables
from vedette_agent.blocking.protection import Protection
from vedette_agent.health import Health
from vedette_agent.link.heartbeat import Status
from vedette_agent.link.membership import REMOVED, Membership
from vedette_agent.link.reporter import Reporter
from vedette_agent.link.spool import Spool
from vedette_agent.link.sync import Hints, Removed, Sync
from vedette_agent.logs import watcher
from vedette_agent.logs.watcher import Watcher
from vedette_agent.state import State
from vedette_client import ApiError, Vedette
from vedette_client.fleet import Fleet
from vedette_schema import ip

ADDRESS_SECONDS = 2
# Whether it can be read is found out, and reported, when it is used.
_PATH = click.Path(path_type=Path, readable=False)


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
@click.option("--journal", is_flag=True, help="Follow sshd in systemd's journal.")
@click.option("--log", type=_PATH, multiple=True, help="An sshd log, or - for standard input.")
@click.option("--block-file", type=_PATH, help="Instead of blocked.txt in the agent's folder.")
@click.option("--nftables", is_flag=True, help="Also drop blocked addresses with nftables.")
@click.option("--never-block", multiple=True, callback=_addresses, help="An address or range.")
@click.option("--no-vouch", is_flag=True, help="Let no sign-in here make its address known.")
@click.option("--hostname", help="The name to go by, instead of the host's.")
@click.option("--tag", multiple=True, help="A tag to enrol with.")
def main(
    fleet_url: str,
    ca_file: str | None,
    state: Path,
    journal: bool,
    log: tuple[Path, ...],
    block_file: Path | None,
    nftables: bool,
    never_block: tuple[str, ...],
    no_vouch: bool,
    hostname: str | None,
    tag: tuple[str, ...],
) -> None:
    """Report SSH brute force to fleet, and enforce its blocks.

    The first start enrols with the key in VEDETTE_TOKEN.
    """
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("vedette_agent").setLevel(logging.INFO)

    def connect(token: str) -> Fleet:
        return Vedette(fleet_url=fleet_url, ca_file=ca_file, token=token).fleet

    hints = Hints()
    health = Health(lambda: hints.put(None))
    folder = State(state, health)
    enforcers: list[Enforcer] = [Nftables()] if nftables else []
    enforcers.append(BlockFile(block_file or state / "blocked.txt"))
    enforcement = Enforcement(enforcers, health, lambda: hints.put(None))
    try:
        _claim(state)
        if (state / REMOVED).exists():
            raise _leave(folder, enforcement)
        token, name = os.environ.get("VEDETTE_TOKEN"), hostname or socket.gethostname()
        membership = Membership(folder, connect, token, name, list(tag))
        # A first start exits if it cannot enrol. Later ones keep running, to enforce saved blocks.
        if membership.is_new and not (state / protection_state.FILE).exists():
            membership.enrol()
    except (ApiError, OSError) as error:
        raise click.ClickException(str(error)) from None

    protection = Protection(folder, enforcement.in_force, never_block, vouches=not no_vouch)
    reporter = Reporter(Spool(folder))
    watcher = Watcher(folder, health, protection, reporter.add)
    watcher.follow(list(log), with_journal=journal)
    status = Status(fleet_url, health, protection, enforcement, watcher)
    sync = Sync(membership, protection, status, health, hints)

    def watch_addresses() -> None:
        while True:
            time.sleep(ADDRESS_SECONDS)
            status.find_own_addresses()

    with closing(watcher), suppress(Removed):
        # Once each before the first heartbeat, so that it reports the real state.
        status.find_own_addresses()
        watcher.step()
        enforcement.tick(protection)
        jobs = (sync.run, sync.listen, watcher.run, watch_addresses)
        threads.run(
            [*jobs, lambda: reporter.deliver(sync.send_events)],
            lambda: enforcement.tick(protection),
        )
        protection.save()
        sync.say_goodbye()
        return
    membership.leave()
    raise _leave(folder, enforcement)


def _claim(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        # Never closed: the lock lasts as long as the process.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise click.ClickException(f"another agent is using {folder}") from None


def _leave(state: State, enforcement: Enforcement) -> click.ClickException:
    enforcement.remove()
    state.delete(protection_state.FILE, watcher.POSITIONS)
    return click.ClickException(
        "a person has removed this agent from fleet, so it blocks nothing. "
        f"To enrol it again, delete {state.folder / REMOVED} and start it."
    )
