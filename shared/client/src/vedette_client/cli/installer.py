"""The command vedette agents installer."""

import sys
from urllib.parse import urlsplit

import click

from vedette_client import Vedette, install_line
from vedette_client.cli.connect import connect
from vedette_client.cli.output import Failure, warn
from vedette_client.connection import LOOPBACK
from vedette_client.environment import read_environment
from vedette_client.policy_versions import for_tags
from vedette_client.starter import starter_policy
from vedette_schema import durations
from vedette_schema.installers import MAX_SECONDS, NewInstaller


def _seconds(_: click.Context, __: click.Parameter, text: str) -> int:
    if not (seconds := durations.seconds(text)) or seconds > MAX_SECONDS:
        raise click.BadParameter("expected a time such as 30m or 24h, and at most 90d")
    return seconds


@click.command()
@click.option("--tag", "tags", multiple=True, help="A tag for the hosts that it adds.")
@click.option("--expires", default="24h", show_default=True, callback=_seconds, help="Its life.")
@click.option("--url", help="Fleet's address as hosts reach it, if that is not yours.")
@click.option(
    "--starter/--no-starter",
    default=None,
    help="Publish the starter policy if there is none. A terminal is asked; otherwise it is yes.",
)
@click.option("--revoke", metavar="ID", help="End an installer's token now, and make none.")
def installer(
    tags: tuple[str, ...], expires: int, url: str | None, starter: bool | None, revoke: str | None
) -> None:
    """Print a script that protects a host, and the one line that fetches and runs it."""
    with connect() as vedette:
        if revoke:
            vedette.installers.revoke(revoke)
            warn("The installer is revoked. The hosts that it added stay.")
            return
        environment = read_environment()
        url = (url or environment.fleet_url or "").rstrip("/")
        is_local, is_secure = _kind_of(url)
        ca_file = environment.ca_file if is_secure else None
        authority = install_line.authority_in(ca_file) if ca_file else None
        pin = install_line.key_pin(url, authority) if authority else None
        made = vedette.installers.create(NewInstaller(url, authority, list(tags), expires))
        click.echo(made.script, nl=False)
        warn("")
        _offer_starter(vedette, made.org_id, set(tags), starter)
    if is_local:
        warn(f"Only this machine can reach {url}. Use `vedette up --host ADDRESS`, or --url.")
    until = f"{made.expires_at.astimezone():%Y-%m-%d %H:%M %Z}"
    warn(f"Installer {made.id} works until {until}. Run this on each host (root needs no sudo):")
    click.echo(f"\n {install_line.one_line(url, made.token, pin)}\n", err=True)


def _kind_of(url: str) -> tuple[bool, bool]:
    """Whether it is this machine's loopback, and whether it has TLS."""
    try:
        parts = urlsplit(url)
        is_local, is_secure = (
            parts.hostname in LOOPBACK,
            parts.scheme == "https" and parts.port != 0,
        )
    except ValueError as error:
        raise Failure(f"{url} is no address: {error}") from None
    if not (is_local or is_secure):
        raise Failure(f"Hosts run as root what they fetch, so {url} must begin with https://.")
    return is_local, is_secure


def _offer_starter(vedette: Vedette, org_id: str, tags: set[str], wanted: bool | None) -> None:
    policies = list(vedette.policies.all(org_id=org_id))
    if for_tags((each for each in policies if not each.withdrawn_at), tags):
        return
    # An organisation that has had a policy may be without one on purpose.
    if wanted is None and not policies:
        question = "There is no policy, so attackers would not be blocked. Publish the starter one?"
        is_attended = sys.stdin.isatty() and sys.stderr.isatty()
        wanted = not is_attended or click.confirm(question, default=True, err=True)
    if wanted:
        made = vedette.policies.publish(starter_policy(org_id))
        warn(f"Published the starter policy, {made.version}. `vedette policy show` prints it.")
    else:
        warn("No policy applies to these hosts, so no rule will block. --starter publishes one.")
