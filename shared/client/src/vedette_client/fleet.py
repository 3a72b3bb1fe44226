"""Fleet's routes."""

import random
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress

import httpx
from tenacity import sleep_using_event

from vedette_client import retries, sse
from vedette_client.connection import Routes, segment
from vedette_client.errors import ApiError
from vedette_schema import wire
from vedette_schema.actions import (
    Action,
    ActionName,
    ActionReport,
    ActionReports,
    ActionStatus,
    Renewal,
)
from vedette_schema.approvals import Approval, ApprovalRequest, ApprovalStatus, Decision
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
    Whoami,
)
from vedette_schema.installers import Enrolment
from vedette_schema.policies import AgentPolicy


class Fleet(Routes):
    def whoami(self) -> Whoami:
        return self._api.get("/api/whoami", Whoami)

    def register(self, agent: Registration, *, idempotency_key: str | None = None) -> Registered:
        """Repeating it with the same `idempotency_key`, even after a restart, makes one agent."""
        path = "/api/agents/register"
        return self._api.post(path, agent, Registered, repeat="keyed", key=idempotency_key)

    def split(
        self, agent_id: str, agent: Registration, *, idempotency_key: str | None = None
    ) -> Registered:
        """A new identity for a machine that was copied from the agent."""
        path = f"/api/agents/{segment(agent_id)}/split"
        return self._api.post(path, agent, Registered, repeat="keyed", key=idempotency_key)

    def enrolment(self, agent_id: str) -> Enrolment:
        return self._api.get(f"/api/agents/{segment(agent_id)}/enrolment", Enrolment)

    def leave(self, agent_id: str) -> None:
        path = f"/api/agents/{segment(agent_id)}/leave"
        self._api.post(path, None, wire.Message, repeat="harmless")

    def heartbeat(self, agent_id: str, heartbeat: Heartbeat | None = None) -> Pulse:
        path = f"/api/agents/{segment(agent_id)}/heartbeat"
        return self._api.post(path, heartbeat, Pulse, repeat="harmless")

    def send_events(self, agent_id: str, events: Iterable[AgentEvent]) -> Received:
        path = f"/api/agents/{segment(agent_id)}/events"
        return self._api.post(path, EventBatch(list(events)), Received, repeat="keyed")

    def send_host_blocks(self, agent_id: str, blocks: Iterable[HostBlock]) -> None:
        path = f"/api/agents/{segment(agent_id)}/blocks"
        self._api.post(path, HostBlocks(list(blocks)), wire.Message, repeat="keyed")

    def host_blocks(self, agent_id: str) -> list[HostBlock]:
        path = f"/api/agents/{segment(agent_id)}/blocks"
        return list(self._api.get_all(path, HostBlock, {"limit": 1000}))

    def ask_approval(
        self, agent_id: str, request: ApprovalRequest, *, idempotency_key: str | None = None
    ) -> Approval:
        path = f"/api/agents/{segment(agent_id)}/approvals"
        return self._api.post(path, request, Approval, repeat="keyed", key=idempotency_key)

    def approval(self, approval_id: str) -> Approval:
        return self._api.get(f"/api/approvals/{segment(approval_id)}", Approval)

    def approvals(
        self,
        *,
        status: ApprovalStatus | None = None,
        agent_id: str | None = None,
        org_id: str | None = None,
    ) -> Iterator[Approval]:
        query = {"status": status, "agentId": agent_id, "org_id": org_id}
        return self._api.get_all("/api/approvals", Approval, query)

    def decide(self, approval_id: str, decision: Decision) -> Approval:
        path = f"/api/approvals/{segment(approval_id)}"
        return self._api.post(path, decision, Approval, repeat="never")

    def send_actions(self, agent_id: str, actions: Iterable[ActionReport]) -> None:
        path = f"/api/agents/{segment(agent_id)}/actions"
        self._api.post(path, ActionReports(list(actions)), wire.Message, repeat="harmless")

    def actions(
        self,
        *,
        agent_id: str | None = None,
        action: ActionName | None = None,
        status: ActionStatus | None = None,
    ) -> Iterator[Action]:
        query = {"agentId": agent_id, "action": action, "status": status}
        return self._api.get_all("/api/actions", Action, query)

    def undo_action(self, action_id: str) -> Action:
        """Order it undone. The answer comes before the agent has done so."""
        return self._api.post(
            f"/api/actions/{segment(action_id)}/undo", None, Action, repeat="never"
        )

    def renew_action(self, action_id: str, duration: str) -> Action:
        path = f"/api/actions/{segment(action_id)}/renew"
        return self._api.post(path, Renewal(duration), Action, repeat="harmless")

    def policy(self, agent_id: str, *, peek: bool = False) -> AgentPolicy:
        """Without `peek`, fleet takes it that the agent has fetched its policy."""
        query = {"peek": "true"} if peek else None
        return self._api.get(f"/api/policy/agent/{segment(agent_id)}", AgentPolicy, query)

    def update(self, current_version: str | None = None) -> AgentUpdate:
        query = {"currentVersion": current_version}
        return self._api.get("/api/feeds/agent-update", AgentUpdate, query)

    def create_evidence(self, period: EvidenceRequest) -> EvidenceSummary:
        return self._api.post("/api/evidence", period, EvidenceSummary, repeat="keyed")

    def evidence_file(self, report_id: str) -> bytes:
        path = f"/api/evidence/{segment(report_id)}"
        return self._api.send("GET", path, repeat="harmless").content

    def stream(self, last_event_id: str | None = None) -> Generator[sse.StreamEvent, None, None]:
        """Events as they happen, each connection beginning with `connected`.

        Once open, the stream outlasts any outage and resumes after the last event it gave. It ends
        when the client is closed, or with `ApiError` when the credential is refused.
        """
        response: httpx.Response | None = self._open_stream(last_event_id)
        while response:
            with closing(response), suppress(httpx.RequestError):
                for event in sse.events(response):
                    if not last_event_id and event.name == Connected.NAME:
                        last_event_id = event.read(Connected).last_event_id
                    last_event_id = event.id or last_event_id
                    yield event
            response = self._reopen_stream(last_event_id)

    def _open_stream(self, last_event_id: str | None) -> httpx.Response:
        headers = {"Accept": "text/event-stream"}
        if last_event_id:
            headers["Last-Event-ID"] = last_event_id
        return self._api.send(
            "GET", "/api/events/stream", repeat="harmless", headers=headers, stream=True
        )

    def _reopen_stream(self, last_event_id: str | None) -> httpx.Response | None:
        closed = self._api.closed
        # A restart of fleet ends every stream at the same moment, so they return at random.
        closed.wait(random.uniform(0.125, 0.25))
        retrying = retries.until_success(
            lambda _: None, when=lambda error: retries.is_transient(error) and not closed.is_set()
        )
        try:
            return retrying.copy(sleep=sleep_using_event(closed))(self._open_stream, last_event_id)
        except ApiError:
            if closed.is_set():
                return None
            raise
