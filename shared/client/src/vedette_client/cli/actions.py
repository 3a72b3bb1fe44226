"""`vedette actions`"""

from collections.abc import Iterable
from typing import get_args

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.descriptions import cause, target
from vedette_client.cli.hosts import agent_id, agent_option
from vedette_client.cli.lists import ListingGroup, Row, json_option, print_list
from vedette_client.cli.output import say
from vedette_client.cli.times import local
from vedette_schema.actions import Action, ActionName, ActionStatus

HEADINGS = ("Id", "At", "Host", "Action", "Status", "Ends", "Waiting", "Reason", "Cause", "Target")


@click.group(cls=ListingGroup)
def actions() -> None:
    """List what agents have done about threats, or undo or renew it."""


@actions.command("list")
@agent_option
@click.option("--action", type=click.Choice(get_args(ActionName)))
@click.option("--status", type=click.Choice(get_args(ActionStatus)))
@json_option
def list_(
    agent: str | None, action: ActionName | None, status: ActionStatus | None, as_json: bool
) -> None:
    """List them, newest first."""
    with connect() as vedette:
        host = agent_id(vedette, agent)
        _print(vedette.fleet.actions(agent_id=host, action=action, status=status), as_json)


@actions.command()
@click.argument("action_id", metavar="ID")
@json_option
def undo(action_id: str, as_json: bool) -> None:
    """Order the agent to restore a quarantined file, or to end an isolation."""
    with connect() as vedette:
        _print_order(vedette.fleet.undo_action(action_id), as_json)


@actions.command()
@click.argument("action_id", metavar="ID")
@click.argument("duration")
@json_option
def renew(action_id: str, duration: str, as_json: bool) -> None:
    """Order the agent to end an isolation DURATION from now, such as 4h."""
    with connect() as vedette:
        _print_order(vedette.fleet.renew_action(action_id, duration), as_json)


def _print_order(action: Action, as_json: bool) -> None:
    _print([action], as_json)
    if not as_json:
        say("The order waits until the agent answers. `vedette actions` then shows the result.")


def _print(found: Iterable[Action], as_json: bool) -> None:
    print_list(found, as_json, HEADINGS, _row, "No action matches.")


def _row(action: Action) -> Row:
    return (
        *(action.id, local(action.at), action.hostname, action.action, action.status),
        *(local(action.ends_at) if action.ends_at else None, action.order_kind, action.reason),
        *(cause(action.trigger, action.details), target(action.action, action.details)),
    )
