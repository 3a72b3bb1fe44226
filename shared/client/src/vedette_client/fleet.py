"""Fleet's routes."""

from collections.abc import Generator, Iterable
from contextlib import closing, suppress

import httpx

from vedette_client import retries, sse
from vedette_client.connection import Connection, unwrap
from vedette_client.errors import ApiError
from vedette_client.paths import segment
from vedette_schema import wire
from vedette_schema.blocks import HostBlock, HostBlocks
from vedette_schema.evidence import EvidenceRequest, EvidenceSummary
from vedette_schema.feeds import AgentUpdate
from vedette_schema.fleet import (
    AgentEvent,
    Connected,
    EventBatch,
    Heartbeat,
    Pulse,
    Received,
    Registered,
    Registration,
)
from vedette_schema.policies import AgentPolicy


class Fleet:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def register(self, agent: Registration, *, idempotency_key: str | None = None) -> Registered:
        """With a key of the caller's own, it makes one agent even if the caller is restarted."""
        return self._enrol("/api/agents/register", agent, idempotency_key)

    def split(
        self, agent_id: str, agent: Registration, *, idempotency_key: str | None = None
    ) -> Registered:
        """A new identity for a machine that was copied from the agent."""
        return self._enrol(f"/api/agents/{segment(agent_id)}/split", agent, idempotency_key)

    def _enrol(self, path: str, agent: Registration, idempotency_key: str | None) -> Registered:
        headers = {"Content-Type": "application/json"}
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        response = self._connection.send(
            "POST", path, repeat="keyed", body=wire.encode(agent), headers=headers
        )
        return unwrap(response, Registered)

    def heartbeat(self, agent_id: str, heartbeat: Heartbeat | None = None) -> Pulse:
        path = f"/api/agents/{segment(agent_id)}/heartbeat"
        return self._connection.post(path, heartbeat, Pulse, repeat="harmless")

    def send_events(self, agent_id: str, events: Iterable[AgentEvent]) -> Received:
        path = f"/api/agents/{segment(agent_id)}/events"
        return self._connection.post(path, EventBatch(list(events)), Received, repeat="keyed")

    def send_host_blocks(self, agent_id: str, blocks: Iterable[HostBlock]) -> None:
        path = f"/api/agents/{segment(agent_id)}/blocks"
        self._connection.post(path, HostBlocks(list(blocks)), wire.Message, repeat="keyed")

    def host_blocks(self, agent_id: str) -> list[HostBlock]:
        return list(
            self._connection.get_all(
                f"/api/agents/{segment(agent_id)}/blocks", HostBlock, {"limit": 1000}
            )
        )

    def policy(self, agent_id: str) -> AgentPolicy:
        return self._connection.get(f"/api/policy/agent/{segment(agent_id)}", AgentPolicy)

    def update(self, current_version: str | None = None) -> AgentUpdate:
        query = {"currentVersion": current_version}
        return self._connection.get("/api/feeds/agent-update", AgentUpdate, query)

    def create_evidence(self, period: EvidenceRequest) -> EvidenceSummary:
        return self._connection.post("/api/evidence", period, EvidenceSummary, repeat="keyed")

    def evidence_file(self, report_id: str) -> bytes:
        path = f"/api/evidence/{segment(report_id)}"
        return self._connection.send("GET", path, repeat="harmless").content

    def stream(self, last_event_id: str | None = None) -> Generator[sse.StreamEvent, None, None]:
        """Events as they happen, each connection beginning with `connected`.

        Once open, the stream outlasts any outage and resumes after the last event it gave. It ends
        when the client is closed, or with `ApiError` when the credential is refused.
        """
        response: httpx.Response | None = self._open_stream(last_event_id)
        while response:
            with closing(response), suppress(httpx.RequestError):
                for event in sse.events(response.iter_bytes()):
                    if not last_event_id and event.name == Connected.NAME:
                        last_event_id = event.read(Connected).last_event_id
                    last_event_id = event.id or last_event_id
                    yield event
            response = self._reopen_stream(last_event_id)

    def _open_stream(self, last_event_id: str | None) -> httpx.Response:
        headers = {"Accept": "text/event-stream"}
        if last_event_id:
            headers["Last-Event-ID"] = last_event_id
        return self._connection.send(
            "GET", "/api/events/stream", repeat="harmless", headers=headers, stream=True
        )

    def _reopen_stream(self, last_event_id: str | None) -> httpx.Response | None:
        failures = 1
        while self._connection.pause(retries.backoff(failures)):
            try:
                return self._open_stream(last_event_id)
            except ApiError as error:
                if not retries.is_passing(error.status):
                    raise
            failures += 1
        return None
