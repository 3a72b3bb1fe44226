"""Carries out the policy's auto_respond and custom rules."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from vedette_agent.blocking.protection import Protection
from vedette_agent.findings import Finding
from vedette_agent.health import cause
from vedette_agent.link.membership import Link
from vedette_agent.responses import limits, privileges, targets
from vedette_agent.responses.actions import Actions
from vedette_agent.responses.cases import Case, Cases
from vedette_agent.responses.conditions import Conditions
from vedette_agent.responses.delivery import Delivery
from vedette_agent.responses.errors import Refused
from vedette_agent.responses.rules import ACTIONS, Response, Rules, label
from vedette_agent.state import State
from vedette_schema.actions import ActionName, ActionReport, Order
from vedette_schema.approvals import Verdict
from vedette_schema.fleet import Pulse

REVIEW_SECONDS = 2
MAX_QUEUED = 10_000
# An event from a log's backlog, or an approval, that is older than this leads to no action.
STALE_SECONDS = 3600
WAITING_SECONDS = 86_400

log = logging.getLogger(__name__)


class Responder:
    def __init__(
        self, state: State, protection: Protection, allowed: Sequence[ActionName], hostname: str
    ) -> None:
        self.actions: list[str] = [each for each in ACTIONS if each in (*allowed, "block_ip")]
        self._state = state
        self._protection = protection
        self._conditions = Conditions(hostname)
        self.has_conditions = self._conditions.available
        self._cases = Cases(state)
        self._actions = Actions(state, protection, self._cases, self.actions)
        self.delivery = Delivery(self._cases, self._note_verdict)
        self._rules = Rules([], self.actions, self._conditions)
        self._reading, self._acting = threading.Lock(), threading.Lock()
        self._news = threading.Event()
        # Apart, so that a flood in a log crowds out no finding of a process or a file.
        self._things: deque[Finding] = deque(maxlen=MAX_QUEUED)
        self._lines: deque[Finding] = deque(maxlen=MAX_QUEUED)
        self._verdicts: list[Verdict] = []
        self._orders: list[Order] = []
        self._is_removed = False
        self._lacks = {each: lack for each in allowed if (lack := privileges.lack(each))}
        for action, lack in self._lacks.items():
            state.health.report("state", action, lack)

    def problems(self) -> list[str]:
        """Why each of the plan's responses that cannot be carried out here cannot."""
        rules = self._current_rules()
        hampered = (each for each in rules.usable if each.action in self._lacks)
        return rules.problems() + [f"{label(e.rule)}: {self._lacks[e.action]}" for e in hampered]

    def in_force(self) -> list[ActionReport]:
        return [each.report for each in self._cases.at("active") if each.report]

    def consider(self, findings: list[Finding]) -> None:
        """Returns at once."""
        if findings and self._protection.plan.responses:
            for each in findings:
                (self._things if each.process or each.file else self._lines).append(each)
            self._news.set()

    def take(self, pulse: Pulse) -> None:
        """Note the verdicts and orders in a heartbeat's answer."""
        self._verdicts, self._orders = list(pulse.approvals), pulse.orders
        self._news.set()

    def run(self) -> None:
        """Act, and end what is due. It never waits for fleet."""
        while True:
            self._news.clear()
            self.step()
            if not (self._things or self._lines) or self._is_removed:
                self._news.wait(REVIEW_SECONDS)

    def step(self) -> None:
        with self._acting:
            if self._is_removed:
                return
            try:
                self._actions.review()
                self._obey_orders()
                self._settle_requests()
                self._cases.tidy()
                self._state.health.clear("state", "responses")
            except OSError as error:
                problem = f"Cannot use {self._cases.folder}: {cause(error)}"
                self._state.health.report("state", "responses", problem)
            self._respond_to_queued()
        self._conditions.close_if_idle()

    def deliver(self, link_when_ready: Callable[[], Link]) -> None:
        """Send fleet the requests for approval and the actions' results."""
        self.delivery.run(link_when_ready)

    def remove(self) -> None:
        """The agent has been removed from fleet. Quarantined files stay, for `undo`."""
        with self._acting:
            self._is_removed = True
            self._actions.end_isolation("The agent was removed from fleet.")
            for case in self._cases.at("waiting"):
                case.stage = "lapsed"
                self._cases.save(case)
        self._conditions.close()

    def _note_verdict(self, verdict: Verdict) -> None:
        self._verdicts.append(verdict)
        self._news.set()

    def _current_rules(self) -> Rules:
        with self._reading:
            if (source := self._protection.plan.responses) is not self._rules.source:
                self._rules = Rules(source, self.actions, self._conditions)
            return self._rules

    def _respond_to_queued(self) -> None:
        """For a limited time, so that a flood delays no order and no isolation's upkeep."""
        until = time.monotonic() + REVIEW_SECONDS
        while (queue := self._things or self._lines) and time.monotonic() < until:
            finding = queue.popleft()
            at = finding.event.timestamp
            if at and queue is self._lines and time.time() - at.timestamp() > STALE_SECONDS:
                continue
            try:
                for response in self._current_rules().met_by(finding.event):
                    self._respond(response, finding)
            except Exception:  # attackers write what findings hold, and must not end the agent
                log.exception("Could not respond to a %s event", finding.event.type)

    def _respond(self, response: Response, finding: Finding) -> None:
        case = targets.open_case(response, finding)
        if limits.is_repeat(case, self._cases) or self._is_blocked(case):
            return
        try:
            targets.identify(case, finding, self._state.folder)
            if case.needs_approval:
                limits.check_requests(case.action, self._cases)
        except (Refused, OSError) as error:
            self._actions.note_failure(case, error)
            return
        if case.needs_approval:
            log.info("Asking for approval of %s on %s", case.action, case.subject)
            self._cases.save(case)
        else:
            self._actions.take(case)

    def _is_blocked(self, case: Case) -> bool:
        address = case.details.get("sourceIp")
        return bool(address) and any(each.value == address for each in self._protection.blocks()[1])

    def _obey_orders(self) -> None:
        orders = {each.action_id: each for each in self._orders}
        for case in self._cases if orders else ():
            if case.report and (order := orders.get(case.id)) and order.id not in case.orders:
                self._actions.obey(order, case)

    def _settle_requests(self) -> None:
        verdicts = {each.id: each for each in self._verdicts}
        for case in self._cases.at("waiting"):
            verdict = verdicts.get(case.asked.approval_id) if case.asked else None
            if verdict and verdict.status == "approved":
                self._take_approved(case, verdict)
            elif verdict or self._has_lapsed(case):
                case.stage = "denied" if verdict and verdict.status == "denied" else "lapsed"
                case.changed = time.time()
                self._cases.save(case)

    def _has_lapsed(self, case: Case) -> bool:
        """One that fleet has is left to its verdict, so that the analyst learns what came of it."""
        is_old = time.time() - case.opened > WAITING_SECONDS
        return is_old or not (case.asked or self._has_rule(case))

    def _has_rule(self, case: Case) -> bool:
        return any(each.rule == case.rule for each in self._current_rules().usable)

    def _take_approved(self, case: Case, verdict: Verdict) -> None:
        age = time.time() + self._protection.clock_offset - verdict.decided_at.timestamp()
        if case.action not in self.actions:
            self._actions.note(case, "refused", f"The host no longer allows {case.action}.")
        elif not self._has_rule(case):
            self._actions.note(case, "refused", "The rule is no longer in the host's policy.")
        elif age > STALE_SECONDS or self._has_lapsed(case):
            self._actions.note(case, "refused", "The approval reached the host too late.")
        else:
            self._actions.take(case)
