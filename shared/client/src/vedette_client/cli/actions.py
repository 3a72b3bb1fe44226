"""`vedette actions`"""

from collections.abc import Iterable
from typing import get_args

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, say
from vedette_schema.actions import Action, ActionName, ActionStatus
from vedette_schema.wire import encode

HEADINGS = ("Id", "At", "Host", "Action", "Status", "Ends", "Waiting", "Reason", "Details")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an action a line.")


@click.group(invoke_without_command=True)
@click.option("--agent", metavar="ID", help="Only this agent's.")
@click.option("--action", type=click.Choice(get_args(ActionName)))
@click.option("--status", type=click.Choice(get_args(ActionStatus)))
@json_option
@click.pass_context
def actions(
    context: click.Context,
    agent: str | None,
    action: ActionName | None,
    status: ActionStatus | None,
    as_json: bool,
) -> None:
    """List what agents have done about threats, or undo or renew it."""
    if context.invoked_subcommand is None:
        with connect() as vedette:
            _print(vedette.fleet.actions(agent_id=agent, action=action, status=status), as_json)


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
    if as_json:
        for action in found:
            click.echo(encode(action))
    else:
        print_table(HEADINGS, map(_row, found))


def _row(action: Action) -> tuple[str | None, ...]:
    return (
        *(action.id, str(action.at), action.hostname, action.action, action.status),
        str(action.ends_at) if action.ends_at else None,
        *(action.order_kind, action.reason, encode(action.details).decode()),
    )
