"""`vedette agents`"""

from collections.abc import Iterator
from typing import get_args

import click

from vedette_client.cli.confirmation import confirm, yes_option
from vedette_client.cli.connect import connect
from vedette_client.cli.hosts import find_agent
from vedette_client.cli.installer import installer
from vedette_client.cli.lists import (
    ListingGroup,
    Row,
    json_option,
    org_filter,
    print_json,
    print_list,
)
from vedette_client.cli.output import Failure, say
from vedette_client.cli.times import ago, local, span
from vedette_schema.fleet import Agent, AgentDetail, AgentStatus
from vedette_schema.installers import ListedInstaller

HEADINGS = ("Host", "Status", "Last seen", "Watching", "Enforcing", "Address", "Version", "Tags")
_STATED = {True: "yes", False: "no", None: None}


@click.group(cls=ListingGroup)
def agents() -> None:
    """List and manage the protected hosts. HOST is a hostname or an agent's id."""


agents.add_command(installer)


@agents.command("list")
@click.option("--status", type=click.Choice(get_args(AgentStatus)))
@click.option("--tag", "tags", multiple=True, help="Only those with this tag. Repeat it for more.")
@org_filter
@json_option
def list_(
    status: AgentStatus | None, tags: tuple[str, ...], org: str | None, as_json: bool
) -> None:
    """List them by hostname."""
    with connect() as vedette:
        found = list(vedette.agents.all(status=status, tags=tags, org_id=org))
    found.sort(key=lambda agent: agent.hostname.lower())
    none_yet = "No agent has enrolled. `vedette agents installer` adds a host."
    empty = "No agent matches." if status or tags or org else none_yet
    print_list(found, as_json, HEADINGS, _row, empty)


@agents.command()
@org_filter
@json_option
def installers(org: str | None, as_json: bool) -> None:
    """List the installers whose tokens still work."""
    with connect() as vedette:
        found = vedette.installers.all(org_id=org)
    headings = ("Id", "Made", "Expires", "Fleet", "Tags")
    print_list(found, as_json, headings, _installer_row, "No installer is in force.")


@agents.command()
@click.argument("host")
@json_option
def show(host: str, as_json: bool) -> None:
    """Show one, with its policy, what it watches, and its problems."""
    with connect() as vedette:
        agent = find_agent(vedette, host)
    if as_json:
        print_json(agent)
        return
    for label, value in _facts(agent):
        if value:
            say(f"{label + ':':<14} {value}")


@agents.command()
@click.argument("host")
@click.argument("tags", metavar="TAG...", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take these tags off.")
def tag(host: str, tags: tuple[str, ...], remove: bool) -> None:
    """Add tags to one, which may give it another policy."""
    with connect() as vedette:
        agent = find_agent(vedette, host)
        if remove and (missing := [each for each in tags if each not in agent.tags]):
            raise Failure(f"{agent.hostname} has no tag {missing[0]}. It has {_tags(agent)}.")
        others = [each for each in agent.tags if each not in tags]
        agent = vedette.agents.retag(agent.id, others if remove else [*agent.tags, *tags])
        version = vedette.fleet.policy(agent.id, peek=True).policy_version
    policy = f"policy {version}" if version else "no policy"
    say(f"{agent.hostname} has {_tags(agent)}, and gets {policy}.")


@agents.command()
@click.argument("host")
@yes_option
def remove(host: str, yes: bool) -> None:
    """Remove one for good, and revoke its key. Its events stay."""
    with connect() as vedette:
        agent = find_agent(vedette, host)
        confirm(f"Remove {agent.hostname} ({agent.ip}, {agent.status}) for good?", yes)
        say(f"{agent.hostname}: {vedette.agents.remove(agent.id)}")


def _tags(agent: Agent) -> str:
    if not agent.tags:
        return "no tags"
    return f"the tag{'s' * (len(agent.tags) > 1)} {', '.join(agent.tags)}"


def _row(agent: Agent) -> Row:
    return (
        *(agent.hostname, agent.status, ago(agent.last_heartbeat)),
        *(_STATED[agent.watching], _STATED[agent.enforcing]),
        *(agent.ip, agent.version, ",".join(agent.tags)),
    )


def _installer_row(each: ListedInstaller) -> Row:
    return each.id, local(each.created_at), local(each.expires_at), each.url, ",".join(each.tags)


def _facts(agent: AgentDetail) -> Iterator[tuple[str, str | None]]:
    yield "Host", agent.hostname
    yield "Id", agent.id
    yield "Organisation", agent.org_id
    yield "Status", f"{agent.status}, last seen {ago(agent.last_heartbeat)}"
    yield "Enrolled", local(agent.registered_at)
    yield "Runs", f"version {agent.version} on {agent.os}"
    yield "Uptime", None if agent.uptime is None else span(agent.uptime)
    load = {"CPU": agent.cpu, "memory": agent.memory}
    yield "Load", ", ".join(f"{name} {n:.0f}%" for name, n in load.items() if n is not None)
    yield "Addresses", ", ".join(dict.fromkeys([agent.ip, *agent.addresses]))
    yield "Never blocks", ", ".join(agent.never_block)
    yield "Tags", ", ".join(agent.tags)
    yield "Policy", agent.active_policy_version or "none fetched"
    yield "Watching", _STATED[agent.watching]
    yield "Enforcing", _STATED[agent.enforcing]
    if can := agent.capabilities:
        yield "Logs", ", ".join(can.logs)
        yield "Detects", ", ".join(can.detects)
        yield "May do", ", ".join(can.actions)
        yield "Rules", ", ".join(f"{n.loaded:,} {family}" for family, n in can.rules.items())
    yield "Threats", f"{agent.recent_threats:,} in 24 hours"
    errors = (agent.watch_error, agent.enforcement_error, agent.policy_error, *agent.problems)
    for problem in dict.fromkeys(errors):
        yield "Problem", problem
