"""Pretend agents, which fetch and confirm updates as real ones do but enforce nothing."""

from collections.abc import Iterable

from vedette_client import Vedette
from vedette_schema.feeds import AgentUpdate
from vedette_schema.fleet import Agent, AgentEvent, Heartbeat, Registration

HOSTNAMES = [f"demo-{role}.example" for role in ("web-1", "web-2", "mail", "db", "build")]


class DemoAgent:
    def __init__(self, vedette: Vedette, agent: Agent) -> None:
        self.hostname = agent.hostname
        self._vedette = vedette
        self._id = agent.id
        self._blocked: set[str] = set()
        # Starting from the present version spares a download of the deployment's real lists.
        self._version = vedette.fleet.heartbeat(agent.id).bundle_version

    def report(self, events: Iterable[AgentEvent]) -> None:
        self._vedette.fleet.send_events(self._id, events)

    def blocks(self, address: str) -> bool:
        """Whether it holds the address, after fetching an update."""
        query = {"currentVersion": self._version, "agentId": self._id}
        update = self._vedette.connection("fleet").get(
            "/api/feeds/agent-update", AgentUpdate, query
        )
        if update.full:
            self._blocked.clear()
        self._blocked.update(update.iocs.ip_blocklist)
        self._blocked.difference_update(update.removed_iocs.ip_blocklist)
        self._version = update.version
        return address in self._blocked

    def confirm(self) -> None:
        self._vedette.fleet.heartbeat(self._id, Heartbeat(bundle_version=self._version))


def enrol(vedette: Vedette) -> list[DemoAgent]:
    """Register the demo's agents, reusing those of an earlier run."""
    known = {a.hostname: a for a in vedette.connection("fleet").get_all("/api/agents", Agent)}
    agents = []
    for number, hostname in enumerate(HOSTNAMES, start=1):
        new = Registration(hostname, "linux", "demo", ip=f"192.0.2.{number}", tags=["demo"])
        agents.append(DemoAgent(vedette, known.get(hostname) or vedette.fleet.register(new)))
    return agents
