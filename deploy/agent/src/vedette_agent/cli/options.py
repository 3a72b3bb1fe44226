"""The options that several of the agent's commands take."""

from pathlib import Path
from typing import get_args

import click

from vedette_schema import ip
from vedette_schema.actions import ActionName

_NEED_ALLOWING = [each for each in get_args(ActionName) if each != "block_ip"]

# Whether it can be read is found out, and reported, when it is used.
PATH = click.Path(path_type=Path, readable=False)


def _addresses(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    for value in values:
        if not ip.normalise(value):
            raise click.BadParameter(f"{value} is no address or range")
    return values


state = click.option(
    "--state",
    envvar="VEDETTE_AGENT_STATE",
    type=PATH,
    default="/var/lib/vedette-agent",
    help="The agent's folder.",
)
parsers = click.option(
    "--parsers",
    envvar="VEDETTE_AGENT_PARSERS",
    type=PATH,
    default="/etc/vedette-agent/parsers",
    help="A folder of your own parsers.",
)
proxy = click.option(
    "--proxy",
    envvar="VEDETTE_AGENT_PROXY",
    multiple=True,
    callback=_addresses,
    help="A proxy's address or range. It is never blocked, and what it forwards is believed.",
)
never_block = click.option(
    "--never-block",
    envvar="VEDETTE_AGENT_NEVER_BLOCK",
    multiple=True,
    callback=_addresses,
    help="An address or range.",
)
allow = click.option(
    "--allow",
    type=click.Choice(_NEED_ALLOWING),
    multiple=True,
    help="An action that the policy may take on this host.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
