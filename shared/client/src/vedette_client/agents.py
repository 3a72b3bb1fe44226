"""An organisation's agents on fleet, as people manage them."""

from collections.abc import Iterator, Sequence

from vedette_client.connection import Routes, segment, unwrap
from vedette_schema.fleet import Agent, AgentDetail, AgentStatus, Retagging
from vedette_schema.wire import Message


class Agents(Routes):
    def all(
        self,
        *,
        status: AgentStatus | None = None,
        hostname: str | None = None,
        tags: Sequence[str] = (),
        org_id: str | None = None,
    ) -> Iterator[Agent]:
        """Newest first. An agent must have all of the `tags`."""
        query = {"status": status, "hostname": hostname, "tag": tags, "org_id": org_id}
        return self._api.get_all("/api/agents", Agent, query)

    def get(self, agent_id: str) -> AgentDetail:
        return self._api.get(_path(agent_id), AgentDetail)

    def retag(self, agent_id: str, tags: Sequence[str]) -> AgentDetail:
        """Replace all of its tags."""
        body = Retagging(list(tags))
        answer = self._api.send("PATCH", _path(agent_id), repeat="harmless", body=body)
        return unwrap(answer, AgentDetail)

    def remove(self, agent_id: str) -> str:
        """Returns fleet's notice, which names any copies of the agent that remain."""
        return unwrap(self._api.delete(_path(agent_id)), Message).message


def _path(agent_id: str) -> str:
    return f"/api/agents/{segment(agent_id)}"
