"""`vedette policy`"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, get_args

import click

from vedette_client import ApiError, Vedette, policy_files, policy_versions
from vedette_client.cli.confirmation import confirm, yes_option
from vedette_client.cli.connect import connect
from vedette_client.cli.hosts import find_agent
from vedette_client.cli.lists import (
    ListingGroup,
    Row,
    json_option,
    org_option,
    print_json,
    print_list,
)
from vedette_client.cli.output import Failure, counted, printable, say, warn
from vedette_client.cli.previews import print_preview
from vedette_client.cli.times import local, past
from vedette_client.policy_files import PolicyFile
from vedette_client.starter import starter_policy
from vedette_client.yaml_values import InvalidFile
from vedette_schema.policies import AgentRollout, NewPolicy, Policy, PublishedPolicy, RolloutState
from vedette_schema.wire import Timestamp, narrow

HEADINGS = ("Version", "State", "Published", "For", "Rules", "Name")
NO_POLICY = "There is no policy. To begin: vedette policy starter | vedette policy apply -"

file_argument = click.argument("file", type=click.File("rb"))


@click.group(cls=ListingGroup, default="history")
def policy() -> None:
    """Keep the rules that agents follow in a YAML or JSON file. VERSION is such as v3."""


@policy.command()
@org_option
@json_option
def history(org: str | None, as_json: bool) -> None:
    """List the versions, newest first."""
    with connect() as vedette:
        found = _history(vedette, org)
        print_list(found, as_json, HEADINGS, _row, NO_POLICY, name_orgs=False)


@policy.command()
@click.argument("version", required=False)
@click.option("--tag", "tags", multiple=True, help="The one that an agent with this tag gets.")
@click.option("--agent", metavar="HOST", help="The one that this agent gets.")
@org_option
@json_option
def show(
    version: str | None, tags: tuple[str, ...], agent: str | None, org: str | None, as_json: bool
) -> None:
    """Print one as a file that apply reads. The default is that of an agent with no tags."""
    if (version is not None) + bool(tags) + (agent is not None) > 1:
        raise click.UsageError("Give only one of VERSION, --tag and --agent.")
    with connect() as vedette:
        if agent is not None:
            host = find_agent(vedette, agent)
            tags, org = tuple(host.tags), host.org_id
            if overrides := vedette.fleet.policy(host.id, peek=True).overrides:
                warn(f"{host.hostname} also has {counted(len(overrides), 'override')}.")
        found = _applying(vedette, org, tags) if version is None else _find(vedette, version, org)
    if as_json:
        print_json(found)
    else:
        # On standard error, so that a file in git does not change with the version.
        warn(f"# {found.version}, published {local(found.created_at)}, {_state(found)}")
        text = policy_files.write(found, is_global=found.org_id is None)
        click.echo(text.encode(), nl=False)


@policy.command()
def starter() -> None:
    """Print a first policy, which blocks the attacks that agents detect by themselves."""
    click.echo(policy_files.write(starter_policy()), nl=False)


@policy.command()
@file_argument
@click.option("--since", callback=past, help="Only events since then, such as 7d.")
@org_option
@json_option
def preview(file: IO[bytes], since: Timestamp | None, org: str | None, as_json: bool) -> None:
    """Show whom FILE would have blocked, by the stored events. It changes nothing.

    The exit status is 3 if it would have blocked an address from which somebody signed in.
    """
    source = read_file(file)
    with connect() as vedette, _locating(file, source):
        form = source.policy if source.is_global else addressed(vedette, source, org)
        shown = vedette.policies.preview(
            narrow(form, NewPolicy, org_id=form.org_id or org), since=since
        )
    if as_json:
        print_json(shown)
    else:
        print_preview(shown)
    _print_warnings([source.locate(each) for each in shown.warnings])
    if shown.signed_in:
        raise SystemExit(3)


@policy.command()
@file_argument
@org_option
def apply(file: IO[bytes], org: str | None) -> None:
    """Publish FILE as the next version, unless it is in force already. - is standard input.

    It is for your own organisation, unless it has an org_id or says `global: true`.
    """
    source = read_file(file)
    with connect() as vedette:
        new = addressed(vedette, source, org)
        before = _in_force(vedette, new.org_id)
        if same := next((each for each in before if policy_versions.is_same(new, each)), None):
            say(f"Nothing changed: {same.version} is the same.")
            return
        with _locating(file, source):
            published = vedette.policies.publish(new)
    published.warnings = [source.locate(each) for each in published.warnings]
    _print_published(published, before)


@policy.command()
@click.argument("version", required=False)
@click.option("--state", type=click.Choice(get_args(RolloutState)), help="Only these agents.")
@org_option
@json_option
def rollout(
    version: str | None, state: RolloutState | None, org: str | None, as_json: bool
) -> None:
    """Show how far its agents are with one. The default is the newest in force.

    The exit status is 1 if an agent could not apply it.
    """
    with connect() as vedette:
        found = _newest(vedette, org) if version is None else _find(vedette, version, org)
        progress = vedette.policies.rollout(found.id, state=state, org_id=org)
    summary = f"No agent gets {found.version}, which is {_state(found)}."
    if progress.targeted:
        failed = f", and failed on {progress.failed:,}" if progress.failed else ""
        targets = counted(progress.targeted, "agent")
        summary = f"{found.version} is confirmed by {progress.confirmed:,} of {targets}{failed}."
    headings = ("Host", "State", "Agent", "Error")
    print_list(progress.agents, as_json, headings, _rollout_row, summary)
    if progress.agents and not as_json:
        say(summary)
    if progress.failed:
        raise SystemExit(1)


@policy.command()
@click.argument("version")
@org_option
@yes_option
def withdraw(version: str, org: str | None, yes: bool) -> None:
    """Take one out of use. Its agents fall back to the next that matches them."""
    with connect() as vedette:
        found = _find(vedette, version, org)
        if found.withdrawn_at:
            say(f"Nothing changed: {found.version} was withdrawn at {local(found.withdrawn_at)}.")
            return
        confirm(f"Withdraw {found.version}, {found.name}, for {_audience(found)}?", yes)
        vedette.policies.withdraw(found.id)
        fallback = policy_versions.for_tags(_candidates(vedette, found.org_id), found.tags)
    say(f"Withdrew {found.version}. `vedette policy restore {found.version}` brings it back.")
    if fallback is None:
        _print_warnings([f"No policy is left for {_audience(found)}, so no rule protects them."])
    else:
        say(f"The policy for {_audience(found)} is {fallback.version}, {fallback.name}.")


@policy.command()
@click.argument("version")
@org_option
def restore(version: str, org: str | None) -> None:
    """Publish an old one again as the next version, unless it is in force already."""
    with connect() as vedette:
        old = _find(vedette, version, org)
        before, form = _in_force(vedette, old.org_id), narrow(old, NewPolicy)
        if same := next((each for each in before if policy_versions.is_same(form, each)), None):
            say(f"Nothing changed: {same.version} is the same.")
        else:
            _print_published(vedette.policies.restore(old.id), before)


def read_file(file: IO[bytes]) -> PolicyFile:
    try:
        return policy_files.read(file.read())
    except InvalidFile as error:
        raise Failure(f"{file.name}: {error}") from None


@contextmanager
def _locating(file: IO[bytes], source: PolicyFile) -> Iterator[None]:
    """Name the line of the file that fleet refuses."""
    try:
        yield
    except ApiError as error:
        if error.status != 400:
            raise
        raise Failure(f"{file.name}: {source.locate(error.message)}") from None


def addressed(vedette: Vedette, source: PolicyFile, org: str | None) -> NewPolicy:
    """The file's policy with its owner named, as fleet makes an operator's global otherwise."""
    named = source.policy.org_id
    if org is not None and (source.is_global or named not in (None, org)):
        raise Failure(f"--org is {org}, but the file is for {named or 'every organisation'}.")
    if not source.is_global:
        return narrow(source.policy, NewPolicy, org_id=_owner(vedette, named or org))
    if vedette.fleet.whoami().role != "operator":
        raise Failure("Only an operator may publish a global policy. Remove `global: true`.")
    return source.policy


def _owner(vedette: Vedette, org: str | None) -> str:
    if org is not None and not org.strip():
        raise click.UsageError("--org is empty.")
    return org or vedette.fleet.whoami().org_id


def _history(vedette: Vedette, org: str | None) -> Iterable[Policy]:
    return vedette.policies.all(org_id=_owner(vedette, org))


def _in_force(vedette: Vedette, owner: str | None) -> list[Policy]:
    return policy_versions.in_force(_history(vedette, owner), owner)


def _candidates(vedette: Vedette, owner: str | None) -> list[Policy]:
    """In the order in which fleet tries them for an agent: its organisation's, then the global."""
    return (_in_force(vedette, owner) if owner else []) + _in_force(vedette, None)


def _applying(vedette: Vedette, org: str | None, tags: tuple[str, ...]) -> Policy:
    candidates = _candidates(vedette, _owner(vedette, org))
    if found := policy_versions.for_tags(candidates, tags):
        return found
    if not candidates:
        raise Failure(NO_POLICY)
    others = "; ".join(f"{each.version} is for {_audience(each)}" for each in candidates)
    raise Failure(f"No policy is for an agent with {', '.join(tags) or 'no tags'}. {others}.")


def _newest(vedette: Vedette, org: str | None) -> Policy:
    if candidates := _candidates(vedette, _owner(vedette, org)):
        return candidates[0]
    raise Failure(NO_POLICY)


def _find(vedette: Vedette, version: str, org: str | None) -> Policy:
    for each in _history(vedette, org):
        if version.lower() in (each.id, each.version, each.version.removeprefix("v")):
            return each
    raise Failure(f"There is no policy {version}. `vedette policy history` lists them.")


def _print_published(published: PublishedPolicy, before: list[Policy]) -> None:
    say(
        f"Published {published.version}, {published.name}, for {_audience(published)}: "
        f"{counted(len(published.rules), 'rule')}, "
        f"sent to {counted(published.broadcasted_to, 'agent')} online."
    )
    hidden = [
        f"It also takes the place of {each.version}, {each.name}, for {_audience(each)}, as the "
        f"newest match wins. To keep that one: vedette policy restore {each.version}"
        for each in before
        if set(published.tags) < set(each.tags)
    ]
    _print_warnings([*published.warnings, *hidden])


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        click.secho(f"WARNING: {printable(warning)}", fg="yellow", bold=True, err=True)


def _audience(policy: Policy) -> str:
    tagged = f" tagged {' and '.join(policy.tags)}" if policy.tags else ""
    return f"the agents of {policy.org_id or 'every organisation'}{tagged}"


def _state(policy: Policy) -> str:
    return "withdrawn" if policy.withdrawn_at else "in use" if policy.in_use else "not in use"


def _row(policy: Policy) -> Row:
    owner = policy.org_id or "every organisation"
    audience = f"{owner}, tagged {','.join(policy.tags)}" if policy.tags else owner
    published = local(policy.created_at)
    return policy.version, _state(policy), published, audience, len(policy.rules), policy.name


def _rollout_row(agent: AgentRollout) -> Row:
    return agent.hostname, agent.state, agent.status, agent.error
