"""Delivers the spool's events to fleet."""

import logging
import threading
import time

from vedette_agent.spool import Send, Spool
from vedette_client import ApiError, retries
from vedette_schema.fleet import AgentEvent

# Under a steady attack, this gathers events into batches.
PAUSE_SECONDS = 0.25

log = logging.getLogger(__name__)


class Reporting:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._news = threading.Event()

    def add(self, events: list[AgentEvent]) -> None:
        self._spool.add(events)
        self._news.set()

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
