"""Sends fleet the actions' results and the requests for approval."""

import logging
import time
from collections.abc import Callable
from functools import partial

from vedette_agent.link.membership import Link
from vedette_agent.responses.cases import Asked, Case, Cases
from vedette_client import ApiError, retries
from vedette_schema.actions import MAX_ACTION_REPORTS
from vedette_schema.approvals import ApprovalRequest, Verdict

PAUSE_SECONDS = 0.25
IDLE_SECONDS = 60
# Fleet decides within an hour, and heartbeats' answers repeat the verdict for another.
UNHEARD_SECONDS = 2 * 3600

log = logging.getLogger(__name__)


class Delivery:
    def __init__(self, cases: Cases, on_verdict: Callable[[Verdict], None]) -> None:
        self._cases = cases
        self._on_verdict = on_verdict

    def run(self, link_when_ready: Callable[[], Link]) -> None:
        retrying = retries.until_success(partial(log.warning, "Responses wait for fleet: %s"))
        while True:
            self._cases.changed.clear()
            retrying(lambda: self.step(link_when_ready()))
            time.sleep(PAUSE_SECONDS)
            self._cases.changed.wait(IDLE_SECONDS)

    def step(self, link: Link) -> None:
        due = [each for each in self._cases if _is_due(each, link.identity.id)]
        try:
            for first in range(0, len(due), MAX_ACTION_REPORTS):
                self._report(link, due[first : first + MAX_ACTION_REPORTS])
        finally:  # a report that fleet will not take holds up no request
            for case in self._cases.at("waiting"):
                # An agent that has enrolled again gets no verdicts on what it asked before.
                if not case.asked or case.asked.agent_id != link.identity.id:
                    self._ask(link, case)
                elif time.time() - case.asked.at > UNHEARD_SECONDS:
                    self._fetch_verdict(link, case.asked)

    def _report(self, link: Link, cases: list[Case]) -> None:
        reports = [each.report for each in cases if each.report]
        try:
            link.fleet.send_actions(link.identity.id, reports)
        except ApiError as error:
            if error.code not in ("invalid_request", "too_large"):
                raise
            if len(cases) > 1:
                for case in cases:
                    self._report(link, [case])
                return
            log.warning("Fleet refused the report of %s: %s", cases[0].id, error)
        for case, report in zip(cases, reports, strict=True):
            case.delivered = link.identity.id, report.revision
            self._cases.save(case)

    def _ask(self, link: Link, case: Case) -> None:
        agent_id = link.identity.id
        request = ApprovalRequest(case.action, case.trigger, case.details)
        key = f"{agent_id}-{case.id}"
        approval = link.fleet.ask_approval(agent_id, request, idempotency_key=key)
        case.asked = Asked(agent_id, approval.id, time.time())
        self._cases.save(case)

    def _fetch_verdict(self, link: Link, asked: Asked) -> None:
        try:
            approval = link.fleet.approval(asked.approval_id)
        except ApiError as error:
            if error.code != "not_found":
                raise
        else:
            if approval.status != "pending" and approval.decided_at:
                self._on_verdict(Verdict(approval.id, approval.status, approval.decided_at))


def _is_due(case: Case, agent_id: str) -> bool:
    """What is in force is told again under a new identity, so that fleet can still undo it."""
    is_news = case.stage == "active" and bool(case.delivered and case.delivered[0] != agent_id)
    return is_news or not case.is_delivered
