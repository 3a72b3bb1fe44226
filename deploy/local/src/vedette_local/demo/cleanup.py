"""Removes what the demo made. An interrupted run is finished by the next."""

from collections.abc import Iterator

from vedette_client import ApiError, Vedette
from vedette_local.demo import history, organisation
from vedette_schema.account import Org
from vedette_schema.intel import Retraction
from vedette_schema.wire import AuditEntry


def undo(operator: Vedette) -> Iterator[str]:
    """Undo it step by step, yielding a line to print after each."""
    if not _was_played(operator):
        yield "The demo has not been played here, so there is nothing to remove."
        return
    operator.connection("fleet").send(
        "DELETE",
        f"/api/orgs/{organisation.ID}/data",
        repeat="harmless",
        query={"confirm": organisation.ID},
        patient=True,
    )
    yield "Fleet: the demo's agents, events, policy and blocks are gone."
    for reporter in sorted(_keys_made(operator) | _reporters_in_evidence(operator)):
        operator.intel.retract(Retraction("Undoing the demo", reporter=reporter, purge=True))
    yield "Intel: its indicators, sightings, campaigns and chart figures are gone."
    yield f"The empty organisation {organisation.ID} stays, and so do the audit logs."


def _was_played(operator: Vedette) -> bool:
    try:
        operator.connection("account").get(f"/api/orgs/{organisation.ID}", Org)
    except ApiError as error:
        if error.status != 404:
            raise
        return False
    return True


def _keys_made(operator: Vedette) -> set[str]:
    """The keys are revoked, and their evidence may be retracted, but the audit log names them."""
    query = {"org_id": organisation.ID, "action": "create"}
    entries = operator.connection("account").get_all("/api/audit-log", AuditEntry, query)
    made = (entry.details.partition(": ") for entry in entries if entry.resource == "keys")
    return {key_id for key_id, _, what in made if what == f"admin key {organisation.KEY_NAME}"}


def _reporters_in_evidence(operator: Vedette) -> set[str]:
    """Finds the demo's keys when their audit entries have already been deleted."""
    answers = (
        operator.intel.lookup(value, explain=True) for value in (history.LAST, *history.LURES)
    )
    return {
        piece.reporter
        for answer in answers
        if answer.explanation
        for piece in answer.explanation.evidence
        if piece.reporter and piece.org_id == organisation.ID
    }
