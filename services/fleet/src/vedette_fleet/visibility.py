"""Who may see marked entries, and who hears of an agent's events."""

from typing import TypeVar

from msgspec.structs import replace

from vedette_runtime.web.call import Call
from vedette_schema.access import Credential, Organisation
from vedette_schema.actions import Action
from vedette_schema.approvals import Approval
from vedette_schema.events import Audience
from vedette_schema.markings import FEED_CEILING

R = TypeVar("R", Action, Approval)


def cleared_org(key: Credential) -> str | None:
    """The organisation whose marked entries a credential may see: its own, even for an operator.

    Fleet is not told each entry's marking, so a key with a lowered `maxTlp` sees none.
    """
    return key.org_id if key.max_tlp in (None, FEED_CEILING) else None


def as_seen_by(call: Call, row: R) -> R:
    """The row, without its details if they name a marked entry that the caller may not see."""
    is_hidden = row.marked and row.org_id != cleared_org(call.caller.credential)
    return replace(row, details={}) if is_hidden else row


def about_agent(org_id: str, agent_id: str) -> Audience:
    """The audience of an event about one agent: that agent, its gateway and its users."""
    return Audience(org_id, agents=True, agent_id=agent_id)


async def acting_for(call: Call, named: str | None) -> Organisation:
    """The organisation that a new thing will belong to."""
    org_id = call.scope(named)
    if org_id is None or org_id == call.caller.org.id:
        return call.caller.org
    return await call.runtime.directory.adopt(org_id)
