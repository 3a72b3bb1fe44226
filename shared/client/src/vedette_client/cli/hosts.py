"""Finding the agent that a person means by a hostname or an id."""

import re
from difflib import get_close_matches
from itertools import islice

import click

from vedette_client import ApiError, Vedette
from vedette_client.cli.output import Failure, warn
from vedette_client.cli.times import ago
from vedette_schema.fleet import AgentDetail

_ID = re.compile(r"agent_[0-9a-f]{12,}")
_MOST_COMPARED = 500

agent_option = click.option("--agent", metavar="HOST", help="Only this agent's: a hostname or id.")


def find_agent(vedette: Vedette, name: str) -> AgentDetail:
    try:
        return vedette.agents.get(_id_of(vedette, name, None))
    except ApiError as error:
        if error.status != 404:
            raise
        raise Failure(f"No agent has the id {name}.") from None


def agent_id(vedette: Vedette, name: str | None, org: str | None = None) -> str | None:
    """For a filter. An id is not looked up, since a removed agent's records stay."""
    return None if name is None else _id_of(vedette, name, org)


def _id_of(vedette: Vedette, name: str, org: str | None) -> str:
    # An unset shell variable must not match every agent.
    if not (name := name.strip()):
        raise click.UsageError("The hostname is empty.")
    if _ID.fullmatch(name):
        return name
    found = list(vedette.agents.all(hostname=name, org_id=org))
    if len(found) == 1:
        return found[0].id
    for each in found:
        warn(f"{each.id}  {each.ip}  of {each.org_id}, last seen {ago(each.last_heartbeat)}")
    if found:
        raise Failure(f"{name} is ambiguous: {len(found)} agents have that name. Give one's id.")
    known = {each.hostname for each in islice(vedette.agents.all(org_id=org), _MOST_COMPARED)}
    near = sorted(each for each in known if each.lower().startswith(f"{name.lower()}."))
    near = near or get_close_matches(name, known, n=1)
    advice = f"Did you mean {near[0]}?" if near else "`vedette agents` lists them."
    raise Failure(f"No agent is named {name}. {advice}")
