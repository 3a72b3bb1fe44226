"""Taking each action, keeping it in force, and ending it. One thread at a time may use it."""

import logging
import os
import time
from collections.abc import Collection
from contextlib import suppress

from vedette_agent.blocking.protection import Protection
from vedette_agent.findings import SeenFile
from vedette_agent.health import cause
from vedette_agent.responses import isolation, limits, processes, quarantine, rules
from vedette_agent.responses.cases import Case, Cases
from vedette_agent.responses.errors import Refused
from vedette_agent.state import State
from vedette_schema.actions import ActionReport, ActionStatus, Order
from vedette_schema.thresholds import PERMANENT
from vedette_schema.wire import Timestamp

log = logging.getLogger(__name__)


def undo(case: Case, cases: Cases) -> None:
    """Restore the file or end the isolation. The caller has locked the cases."""
    if case.file:
        quarantine.restore(case.file, cases.hold(case))
    else:
        isolation.release()
        cases.hold(case).unlink(missing_ok=True)


class Actions:
    def __init__(
        self, state: State, protection: Protection, cases: Cases, allowed: Collection[str]
    ) -> None:
        self._state = state
        self._protection = protection
        self._cases = cases
        self._allowed = allowed
        self._isolation = isolation.Isolation()
        self._end_of: tuple[str, float] | None = None  # the isolation that `_ends_at` is for
        self._ends_at = 0.0

    def take(self, case: Case) -> None:
        try:
            limits.check_cap(case.action, self._cases)
            status = self._take(case)
        except (Refused, OSError) as error:
            case.acted = case.ends = None
            self.note_failure(case, error)
        else:
            self.note(case, status)

    def note(self, case: Case, status: ActionStatus, reason: str | None = None) -> None:
        """Record how the action stands, for fleet to be told."""
        log.info("%s %s: %s. %s", case.action, case.id, status, reason or case.subject)
        offset = self._protection.clock_offset
        case.stage, case.changed = status, time.time()
        case.report = ActionReport(
            id=case.id,
            revision=case.report.revision + 1 if case.report else 0,
            action=case.action,
            status=status,
            at=case.report.at if case.report else Timestamp.of(case.changed + offset),
            ends_at=Timestamp.of(case.ends + offset) if case.ends else None,
            reason=reason,
            trigger=case.trigger,
            approval_id=case.asked.approval_id if case.asked else None,
            details=case.details,
            order_id=case.orders[-1] if case.orders else None,
        )
        self._cases.save(case)

    def note_failure(self, case: Case, error: Refused | OSError) -> None:
        if case in self._cases or limits.is_new_failure(case, cause(error), self._cases):
            self.note(case, "refused" if isinstance(error, Refused) else "failed", cause(error))

    def obey(self, order: Order, case: Case) -> None:
        assert case.report
        case.orders = [*case.orders[-9:], order.id]
        try:
            with self._cases.locked():
                self._notice_undoing(case)
                if case.stage != "active":
                    self.note(case, case.report.status, case.report.reason)
                elif order.kind == "undo":
                    self._end(case, "It was undone from fleet.")
                else:
                    self._renew(case, order.until)
        except (Refused, OSError) as error:
            self.note(case, case.report.status, f"Could not {order.kind} it: {cause(error)}")

    def review(self) -> None:
        """Finish what a crash cut short, notice what was undone here, and keep up an isolation."""
        if not (cases := self._cases.at("acting", "active")):
            return
        with self._cases.locked():
            for case in cases:
                if case.stage == "acting":
                    self._resume(case)
                self._notice_undoing(case)
                if case.stage == "active" and case.action == "isolate_host":
                    self._keep_isolated(case)

    def end_isolation(self, reason: str) -> None:
        for case in self._cases.at("active"):
            if case.action == "isolate_host":
                with suppress(OSError), self._cases.locked():
                    self._end(case, reason)

    def _take(self, case: Case) -> ActionStatus:
        case.acted = time.time()
        if case.action == "block_ip":
            address, reason = case.details["sourceIp"], rules.label(case.rule)
            if objection := self._protection.block(address, reason, case.duration):
                raise Refused(objection)
            case.ends = case.acted + case.duration if case.duration < PERMANENT else None
            return "done"
        if case.process:
            self._begin(case)
            processes.kill(case.process)
            return "done"
        with self._cases.locked():
            if case.file:
                self._quarantine(case, SeenFile(str(case.file.path), case.file.sha256))
            else:
                self._isolate(case, case.acted + case.duration)
        return "active"

    def _begin(self, case: Case) -> None:
        """Record it first, so that no crash leaves an action unreported."""
        case.stage = "acting"
        self._cases.save(case)

    def _quarantine(self, case: Case, seen: SeenFile) -> None:
        for earlier in self._cases.at("active", "undone"):
            self._notice_undoing(earlier)
            if (earlier.stage, earlier.subject) == ("undone", case.subject):
                raise Refused("A person has restored this file.")
        # Again, since its owner, its mode or its package may have changed while approval waited.
        case.file = quarantine.identify(seen, self._state.folder)
        self._begin(case)
        self._cases.insist_on_saving(case)
        quarantine.take(case.file, self._cases.hold(case))

    def _isolate(self, case: Case, ends: float) -> None:
        if any(each.action == "isolate_host" for each in self._cases.at("active")):
            raise Refused("The host is isolated already.")
        if not self._protection.knows_fleet:
            raise Refused("Fleet's address is not known, so isolating would cut it off.")
        case.ends, hold = ends, self._cases.hold(case)
        self._begin(case)
        hold.touch()
        try:
            self._isolation.hold(self._deadline(case), self._protection.lifelines())
        except OSError:
            hold.unlink()
            with suppress(OSError):
                isolation.release()
            raise

    def _resume(self, case: Case) -> None:
        hold = self._cases.hold(case)
        try:
            if not hold.exists():
                hold.with_name(f"{hold.name}.draft").unlink(missing_ok=True)
                raise OSError("The agent stopped while it was acting.")
            if case.file:
                quarantine.take(case.file, hold)
        except (Refused, OSError) as error:
            self.note_failure(case, error)
        else:
            self.note(case, "active")

    def _notice_undoing(self, case: Case) -> None:
        if case.stage != "active" or os.path.lexists(self._cases.hold(case)):
            return
        if not case.file:
            self._release(case)
        if case.file and not os.path.lexists(case.file.path):
            # Not `undone`, which would spare the file if it came again.
            self.note(case, "done", "The quarantined copy was deleted on the host.")
        else:
            self.note(case, "undone", "It was undone on the host.")

    def _keep_isolated(self, case: Case) -> None:
        if min(self._deadline(case) - time.monotonic(), (case.ends or 0) - time.time()) <= 0:
            self._release(case)
            self.note(case, "expired", "Its time ran out.")
            return
        try:
            if case.action in self._allowed:
                self._isolation.hold(self._deadline(case), self._protection.lifelines())
            else:
                self._end(case, "The host no longer allows isolate_host.")
        except OSError as error:
            problem = f"Cannot change the isolation's table: {cause(error)}"
            self._state.health.report("state", "isolation", problem)
        else:
            self._state.health.clear("state", "isolation")

    def _release(self, case: Case) -> None:
        """Clear up after an isolation that is over."""
        self._state.health.clear("state", "isolation")
        with suppress(OSError):
            undo(case, self._cases)

    def _renew(self, case: Case, until: Timestamp | None) -> None:
        if case.action != "isolate_host" or case.action not in self._allowed:
            raise Refused("Only an isolation that the host allows can be renewed.")
        now = time.time()
        wanted = until.timestamp() - self._protection.clock_offset if until else now + case.duration
        ceiling = (case.acted or now) + limits.MAX_RENEWED_SECONDS
        case.ends = min(wanted, ceiling)
        self._keep_isolated(case)
        if case.stage == "active":
            reason = "It was renewed as far as the host permits." if wanted > ceiling + 60 else None
            self.note(case, "active", reason)

    def _end(self, case: Case, reason: str) -> None:
        undo(case, self._cases)
        self._state.health.clear("state", "isolation")
        self.note(case, "undone", reason)

    def _deadline(self, case: Case) -> float:
        """By the monotonic clock, so that setting the host's clock back prolongs nothing."""
        ends = case.ends or 0
        if self._end_of != (case.id, ends):
            left = min(ends - time.time(), limits.MAX_RENEWED_SECONDS)
            self._end_of, self._ends_at = (case.id, ends), time.monotonic() + left
        return self._ends_at
