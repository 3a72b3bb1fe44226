"""`vedette approvals`"""

from typing import get_args

import click

from vedette_client import ApiError
from vedette_client.cli.connect import connect
from vedette_client.cli.descriptions import cause, target
from vedette_client.cli.hosts import agent_id, agent_option
from vedette_client.cli.lists import (
    ListingGroup,
    Row,
    json_option,
    limit_option,
    newest,
    org_filter,
    print_json,
    print_list,
)
from vedette_client.cli.output import Failure, say
from vedette_client.cli.times import local
from vedette_schema.approvals import Approval, ApprovalStatus, Decision

HEADINGS = ("Id", "Asked", "Status", "Host", "Action", "Cause", "Target")

id_argument = click.argument("approval_id", metavar="ID")
reason_option = click.option("--reason", help="Kept with the decision.")


@click.group(cls=ListingGroup)
def approvals() -> None:
    """List what agents ask leave to do, and approve or deny it."""


@approvals.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those decided or expired.")
@click.option("--status", type=click.Choice(get_args(ApprovalStatus)))
@agent_option
@org_filter
@limit_option(100)
@json_option
def list_(
    everything: bool,
    status: ApprovalStatus | None,
    agent: str | None,
    org: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """List those that wait for a decision, newest first."""
    status = status or (None if everything else "pending")
    empty = "No approval is waiting." if status == "pending" else "No approval matches."
    with connect() as vedette:
        host = agent_id(vedette, agent, org)
        found = vedette.fleet.approvals(status=status, agent_id=host, org_id=org)
        print_list(newest(found, limit), as_json, HEADINGS, _row, empty)


@approvals.command()
@id_argument
@reason_option
@json_option
def approve(approval_id: str, reason: str | None, as_json: bool) -> None:
    """Let the agent act. The decision is final."""
    _decide(approval_id, Decision(True, reason), as_json)


@approvals.command()
@id_argument
@reason_option
@json_option
def deny(approval_id: str, reason: str | None, as_json: bool) -> None:
    """Refuse. The decision is final."""
    _decide(approval_id, Decision(False, reason), as_json)


def _decide(approval_id: str, decision: Decision, as_json: bool) -> None:
    with connect() as vedette:
        try:
            decided = vedette.fleet.decide(approval_id, decision)
        except ApiError as error:
            if error.status == 409:
                earlier = _status(vedette.fleet.approval(approval_id))
                raise Failure(f"It is too late to decide. Its status is: {earlier}.") from None
            raise
    if as_json:
        print_json(decided)
        return
    what = _target(decided) or "no target named"
    say(f"{decided.status.capitalize()} {decided.action} on {decided.hostname}: {what}")
    if decision.approve:
        say("`vedette actions` shows what comes of it.")


def _status(approval: Approval) -> str:
    by = f" by {approval.decided_by}" if approval.decided_by else ""
    result = f", {approval.action_status}" if approval.action_status else ""
    return f"{approval.status}{by}{result}"


def _target(approval: Approval) -> str:
    if approval.marked and not approval.details:
        return "a marked entry that you may not see"
    return target(approval.action, approval.details)


def _row(approval: Approval) -> Row:
    return (
        *(approval.id, local(approval.requested_at), _status(approval), approval.hostname),
        *(approval.action, cause(approval.trigger, approval.details), _target(approval)),
    )
