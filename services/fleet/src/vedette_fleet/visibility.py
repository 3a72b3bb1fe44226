"""Who may see marked entries."""

from vedette_schema.access import Credential
from vedette_schema.events import Audience
from vedette_schema.markings import FEED_CEILING


def cleared_org(key: Credential) -> str | None:
    """The one organisation whose marked entries a key sees. An operator's is her own too.

    Fleet is not told each entry's marking, so a key with a lower `maxTlp` sees none.
    """
    return key.org_id if key.max_tlp in (None, FEED_CEILING) else None


def about_agent(org_id: str, agent_id: str) -> Audience:
    return Audience(org_id, agents=True, agent_id=agent_id)
