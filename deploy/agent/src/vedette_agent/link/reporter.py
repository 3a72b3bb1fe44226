"""Delivers the spool's events to fleet."""

import logging
import threading
from functools import partial

from vedette_agent.link.spool import Send, Spool
from vedette_agent.pace import Pace
from vedette_client import retries
from vedette_schema.fleet import AgentEvent

# Under a steady attack, this gathers events into batches. It keeps within fleet's limit.
PAUSE_SECONDS = 0.25

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._added = threading.Event()

    def add(self, events: list[AgentEvent]) -> None:
        self._spool.add(events)
        self._added.set()

    def deliver(self, send: Send) -> None:
        retrying = retries.until_success(partial(log.warning, "Events wait in the spool: %s"))
        pace = Pace(PAUSE_SECONDS, burst=10)
        while True:
            self._added.clear()
            retrying(self._spool.deliver, send)
            self._added.wait()
            pace.wait()
