"""From lines of the log to events on fleet."""

import logging
import threading
import time
import uuid
from collections.abc import Iterable

from vedette_agent import logs, sshd
from vedette_agent.policy import EVENT_TYPE
from vedette_agent.protection import Protection
from vedette_agent.spool import Send, Spool
from vedette_client import ApiError, retries
from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Timestamp

# Under a steady attack, this gathers events into batches.
PAUSE_SECONDS = 0.25

log = logging.getLogger(__name__)


class Reporting:
    def __init__(self, spool: Spool, protection: Protection) -> None:
        self._spool = spool
        self._protection = protection
        self._news = threading.Event()

    def watch(self, chunks: Iterable[bytes]) -> None:
        parser = sshd.Parser()
        for lines in logs.batches(chunks):
            if failures := [failure for line in lines for failure in parser.failures(line)]:
                now = time.time()
                self._spool.add(_event(failure, now) for failure in failures)
                self._news.set()
                for failure in failures:
                    self._protection.count_failure(failure.address, now)
        log.warning("The log has ended. Blocks are still enforced, but nothing more is detected")

    def deliver(self, send: Send) -> None:
        failures = 0
        while True:
            self._news.clear()
            try:
                self._spool.deliver(send)
            except ApiError as error:
                log.warning("Events wait in the spool: %s", error)
                failures += 1
                time.sleep(retries.backoff(failures))
            else:
                failures = 0
                time.sleep(PAUSE_SECONDS)
                self._news.wait()


def _event(failure: sshd.Failure, now: float) -> AgentEvent:
    return AgentEvent(
        type=EVENT_TYPE,
        severity="medium",
        details={"sourceIp": failure.address, "service": "ssh", "user": failure.user},
        timestamp=Timestamp.of(now),
        event_id=uuid.uuid4().hex,
    )
