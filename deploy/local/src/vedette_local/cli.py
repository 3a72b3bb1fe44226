import shlex
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from vedette_client.environment import default_dir
from vedette_local.errors import LocalError
from vedette_local.folder import Folder
from vedette_local.listener import Listener
from vedette_local.ports import SPAN, plan_ports
from vedette_local.topology import LOOPBACK, SERVICES

folder_option = click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=default_dir,
    help="The folder with all the state. [default: $VEDETTE_DIR, else ~/.local/share/vedette, or "
    "/var/lib/vedette for root]",
)


@click.command()
@folder_option
@click.option(
    "--port",
    type=click.IntRange(1, 65536 - SPAN),
    metavar="N",
    help="Use only ports N to N+9: intel on N, fleet on N+1, account on N+2, the console on "
    "N+3. [default: 4000, 8443, 3000 and 8000]",
)
@click.option("--tls", is_flag=True, help="Serve HTTPS, with a certificate made for this machine.")
@click.option(
    "--host",
    metavar="ADDRESS",
    help="Listen here (0.0.0.0 is everywhere), to let other machines in. Implies --tls.",
)
@click.option(
    "--open",
    "open_doors",
    is_flag=True,
    help="Let anyone who can connect sign up, and read and report indicators.",
)
@click.option(
    "--fetch",
    is_flag=True,
    envvar="VEDETTE_FETCH",
    help="Use fetched copies of PostgreSQL and NATS, even where they are installed.",
)
def up(
    directory: Path, port: int | None, tls: bool, host: str | None, open_doors: bool, fetch: bool
) -> None:
    """Run all of Vedette on this machine, until Ctrl-C.

    VEDETTE_* settings in the environment reach the services.
    """
    # Every vedette command loads this module, and only this one needs these slow imports.
    import psycopg

    from vedette_local.deployment import Deployment
    from vedette_local.supervision import supervise

    folder = Folder(directory)
    _interrupt_on_signals()
    try:
        listener = Listener.on(host or LOOPBACK)
        with suppress(KeyboardInterrupt), folder.claimed():
            deployment = Deployment(
                folder, listener, plan_ports(port), tls=tls or bool(host), open_doors=open_doors
            )
            try:
                _say(f"Starting Vedette in {folder.path}")
                _say(_welcome(folder, listener, deployment.start(force_fetch=fetch, say=_say)))
                supervise(deployment.watchdogs, _say)
            finally:
                _ignore_signals()
                deployment.stop()
    except (LocalError, OSError, psycopg.Error) as error:
        raise click.ClickException(str(error)) from error
    _say(f"Stopped. The data stays in {folder.path}")


def _welcome(folder: Folder, listener: Listener, variables: Mapping[str, str]) -> str:
    trust = ' --cacert "$VEDETTE_CA_FILE"' if "VEDETTE_CA_FILE" in variables else ""
    email = variables["VEDETTE_ADMIN_EMAIL"]
    parts = ("console", *SERVICES)
    lines = [
        "\nVedette is ready. Ctrl-C stops it.\n",
        *(f"  {name:8} {variables[f'VEDETTE_{name.upper()}_URL']}" for name in parts),
        f"  {'logs':8} {folder.logs}",
        f"\nSign in to the console as {email}. This shows the password:\n",
        f"  grep ADMIN_PASSWORD {shlex.quote(str(folder.env))}",
        "\nIn another terminal, load the addresses and the operator's credentials, and try it:\n",
        f"  . {shlex.quote(str(folder.env))}",
        f'  curl{trust} -H "Authorization: Bearer $VEDETTE_TOKEN" '
        '"$VEDETTE_INTEL_URL/api/feeds/ip-blocklist"\n',
    ]
    if trust and not listener.address.is_loopback:
        names = ", ".join(listener.certificate_names())
        lines.append(f"Give other machines {variables['VEDETTE_CA_FILE']} to trust.")
        lines.append(f"The certificate is good for {names}.\n")
    return "\n".join(lines)


def _say(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone, and the children still need us.
        click.echo(text)


def _interrupt_on_signals() -> None:
    def interrupt(*_: object) -> NoReturn:
        _ignore_signals()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup has asked us to stay.
        signal.signal(signal.SIGHUP, interrupt)


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
