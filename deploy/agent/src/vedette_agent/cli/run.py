"""The command vedette-agent, which with no subcommand runs the agent."""

import logging
from typing import Any

import click

from vedette_agent import VERSION, state
from vedette_agent.agent import Agent, Options
from vedette_agent.cli import options
from vedette_agent.cli.options import PATH
from vedette_agent.link.membership import REMOVED
from vedette_agent.sync import Removed
from vedette_client import ApiError


@click.group(
    invoke_without_command=True,
    context_settings={"auto_envvar_prefix": "VEDETTE_AGENT", "show_default": True},
)
@click.version_option(VERSION)
@click.option("--fleet-url", envvar="VEDETTE_FLEET_URL", help="Fleet's address.  [required]")
@click.option("--ca-file", envvar="VEDETTE_CA_FILE", help="The authority of fleet's certificate.")
@options.state
@click.option(
    "--log",
    type=PATH,
    multiple=True,
    help="A log, a glob, or - for standard input. With none, the agent finds the logs.",
)
@click.option("--journal", is_flag=True, help="Follow systemd's journal, even with --log.")
@options.parsers
@options.proxy
@click.option("--audit-log", type=PATH, default="/var/log/audit/audit.log", help="auditd's log.")
@click.option("--watch", type=PATH, multiple=True, help="A folder to search for malware.")
@options.allow
@click.option("--block-file", type=PATH, help="A file to list blocked addresses in.")
@click.option("--block-folder", type=PATH, help="For blocked.txt, instead of the agent's folder.")
@click.option("--nftables", is_flag=True, help="Drop blocked addresses with nftables.")
@options.never_block
@click.option("--no-vouch", is_flag=True, help="Let no sign-in here make its address known.")
@click.option("--hostname", help="The name to go by, instead of the host's.")
@click.option("--tag", multiple=True, help="A tag to enrol with.")
@click.pass_context
def main(context: click.Context, /, **given: Any) -> None:
    """Detect attacks on this host, report them to fleet, and carry out its rules.

    The first start enrols with the key in VEDETTE_TOKEN.
    """
    logging.basicConfig(format="%(levelname)s %(message)s")
    chosen = Options(**given)
    if context.invoked_subcommand:
        # So that `vedette-agent --state DIR status` means what it seems to.
        context.default_map = {context.invoked_subcommand: given}
        return
    if not chosen.fleet_url:
        raise click.UsageError("Missing option '--fleet-url'.")
    logging.getLogger("vedette_agent").setLevel(logging.INFO)
    try:
        _start(chosen).run()
    except Removed:
        raise click.ClickException(
            "a person has removed this agent from fleet, so it blocks nothing. "
            f"To enrol it again, delete {chosen.state / REMOVED} and start it."
        ) from None


def _start(chosen: Options) -> Agent:
    try:
        if not state.claim(chosen.state):
            raise click.ClickException(f"another agent is using {chosen.state}")
        return Agent(chosen)
    except (ApiError, OSError) as error:
        raise click.ClickException(str(error)) from None
