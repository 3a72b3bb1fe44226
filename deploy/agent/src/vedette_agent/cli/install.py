"""The commands vedette-agent install, which the installer's script runs, and uninstall."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from vedette_agent.cli import options
from vedette_agent.installation import install as installation
from vedette_agent.installation import session, system
from vedette_agent.installation import uninstall as removal
from vedette_agent.installation.settings import Settings
from vedette_client import ApiError
from vedette_client.cli.output import printable
from vedette_schema import wire
from vedette_schema.installers import Invitation


def _folders(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    folders = [str(Path(each).absolute()) for each in values]
    if any(":" in each or not each.isprintable() for each in folders):
        raise click.BadParameter("a folder's name cannot hold a colon or a control character")
    return folders


@click.command(hidden=True)
@options.allow
@click.option("--watch", multiple=True, callback=_folders, help="A folder to search for malware.")
@options.proxy
@options.never_block
@click.option("--no-vouch", is_flag=True, help="Let no sign-in here make its address known.")
# Under another name, because the group passes on its own `nftables` as a default.
@click.option(
    "--nftables/--no-nftables", "blocks", default=None, help="Block, as at first, or only report."
)
def install(
    allow: tuple[str, ...],
    watch: list[str],
    proxy: tuple[str, ...],
    never_block: tuple[str, ...],
    no_vouch: bool,
    blocks: bool | None,
) -> None:
    """Install or upgrade the agent. Options add to its settings. --uninstall removes it."""
    if Path(sys.prefix) != system.STAGED:
        raise click.UsageError("Run the script that `vedette agents installer` prints.")
    invitation = wire.decode(sys.stdin.buffer.read(), Invitation)
    address = session.ssh_address()
    with _changing_the_host():
        settings = Settings()
        settings.add("VEDETTE_AGENT_ALLOW", allow)
        settings.add("VEDETTE_AGENT_WATCH", watch, ":")
        settings.add("VEDETTE_AGENT_PROXY", proxy)
        settings.spare(never_block, address)
        if no_vouch:
            settings.set("VEDETTE_AGENT_NO_VOUCH", "true")
        if blocks is not None or settings.is_new:
            settings.set("VEDETTE_AGENT_NFTABLES", "false" if blocks is False else "true")
        privileged = bool({"kill_process", "quarantine_file"} & set(allow))
        lacking = installation.install(settings, invitation, privileged=privileged)
        if installation.has_own_unit():
            click.echo(f"{system.UNIT} has changes of your own, so it is kept.")
    if lacking:
        tags = printable(shlex.join(lacking))
        click.echo(f"An upgrade keeps the host's tags. Run `vedette agents tag HOST {tags}`.")
    if address:
        click.echo(f"{address}, where you signed in from, is never blocked.")
    elif not settings.get("VEDETTE_AGENT_NEVER_BLOCK"):
        click.echo("This is no SSH session. Spare your own address with --never-block.")
    sys.exit(subprocess.call([system.COMMAND, "status", "--state", settings.state]))


@click.command()
@click.option("--delete-quarantined", is_flag=True, help="Even if quarantined files are lost.")
@click.option("--delete-parsers", is_flag=True, help="Even if parsers of your own are lost.")
def uninstall(delete_quarantined: bool, delete_parsers: bool) -> None:
    """Remove the agent from this host and from fleet, with its settings and firewall tables."""
    with _changing_the_host():
        left = removal.uninstall(
            delete_quarantined=delete_quarantined, delete_parsers=delete_parsers
        )
    click.echo(f"The agent is removed. {left or ''}".strip())


@contextmanager
def _changing_the_host() -> Iterator[None]:
    if os.geteuid():
        raise click.ClickException("This needs root. Try it with sudo.")
    # Debian's `su` and cron leave the folder of nft off the path.
    os.environ["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    # Neither a dropped SSH session nor a time limit may leave the work half done.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (system.Failed, ApiError, OSError) as error:
        raise click.ClickException(str(error)) from None
