"""Sends the state's reports to intel, a few at a time."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from vedette_client.cowrie.state import Pending, State
from vedette_client.errors import ApiError
from vedette_client.intel import Intel
from vedette_schema.intel import TrapResult

IN_FLIGHT = 4
# A report that gets a 500 is left for later. This many in a row mean an outage, so sending stops.
MAX_FAULTS_IN_A_ROW = 8
OLD_SECONDS = 14 * 24 * 3600


@dataclass
class Totals:
    sent: int = 0
    in_campaigns: int = 0
    refused: int = 0
    cut: int = 0
    old: int = 0


class Delivery:
    def __init__(
        self,
        state: State,
        intel: Intel,
        warn: Callable[[str], None],
        *,
        trap_id: str | None,
        historic: bool,
    ) -> None:
        self.totals = Totals()
        self._state = state
        self._intel = intel
        self._warn = warn
        self._trap_id = trap_id
        self._historic = historic

    def send_all(self, progress: Callable[[], None] = lambda: None) -> None:
        """Raises `ApiError` if any report is left for a later attempt."""
        queue = self._state.pending()
        in_flight: dict[Future[TrapResult], Pending] = {}
        failure: ApiError | None = None
        faults, stopping = 0, False
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            while True:
                for pending in islice(queue, 0 if stopping else IN_FLIGHT - len(in_flight)):
                    in_flight[pool.submit(self._send, pending)] = pending
                if not in_flight:
                    break
                for future in wait(in_flight, return_when=FIRST_COMPLETED).done:
                    try:
                        self._settle(in_flight.pop(future), future)
                        faults = 0
                    except ApiError as error:
                        failure, faults = error, faults + 1
                        stopping |= error.status != 500 or faults >= MAX_FAULTS_IN_A_ROW
                progress()
        if failure:
            raise failure

    def _send(self, pending: Pending) -> TrapResult:
        report = replace(
            pending.report,
            trap_id=self._trap_id or pending.report.trap_id,
            timestamp=pending.report.timestamp if self._historic else None,
        )
        return self._intel.report_trap(report, idempotency_key=pending.key)

    def _settle(self, pending: Pending, answer: Future[TrapResult]) -> None:
        try:
            self._count(pending, answer.result())
        except ApiError as error:
            if _is_refusal(error):
                self.totals.refused += 1
                self._warn(f"Session {pending.session} was refused: {error}")
            # A conflict means that an earlier run, with other options, had already delivered it.
            elif error.code != "idempotency_conflict":
                self._state.postpone(pending)
                raise
        self._state.remove(pending)

    def _count(self, pending: Pending, result: TrapResult) -> None:
        began = pending.report.timestamp
        self.totals.sent += 1
        self.totals.cut += pending.cut
        self.totals.in_campaigns += result.campaign_match is not None
        self.totals.old += began is not None and began.timestamp() < time.time() - OLD_SECONDS


def _is_refusal(error: ApiError) -> bool:
    """Whether this report is at fault. A 400 from a proxy would meet every report, so is not."""
    return error.status == 413 or (error.status == 400 and error.code != "unexpected_answer")
