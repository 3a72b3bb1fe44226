"""Which imports a caller may know of, and how much of each."""

from vedette_intel.indicators.marked.visibility import ceiling_of
from vedette_intel.intake.imports import store
from vedette_intel.model.report import Reporter
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call


def scope(call: Call) -> store.Scope:
    """A reporter key is often handed to others, so it sees only its own imports."""
    own = Reporter.of(call.caller)
    reporter = None if call.caller.may("analyst") else own.id
    return store.Scope(call.scope(), reporter, own.org_id, own.id, ceiling_of(call))


async def find(call: Call, import_id: str) -> store.Known:
    if found := await store.get(call.db, scope(call), import_id):
        return found
    raise NotFound("No such import.")


def ceiling(call: Call, known: store.Known) -> int:
    """The rank of the strictest marking that the caller may see in this import."""
    return ceiling_of(call) if known.org_id == call.caller.org.id else 0
