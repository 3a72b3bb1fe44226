"""Keeping in step with fleet: heartbeats, the policy and updates."""

import logging
import math
import queue
import random
import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

from vedette_agent import VERSION, policy
from vedette_agent.protection import Protection
from vedette_agent.usage import Usage
from vedette_client import ApiError, retries
from vedette_client.fleet import Fleet
from vedette_schema.fleet import Pulse

JITTER_SECONDS = 30
_ANYTHING = {"connected", "resync"}
_POLICY_HINTS = _ANYTHING | {"policy_created", "overrides_changed", "agent_retagged"}
_URGENT_HINTS = _ANYTHING | {"block_created", "block_lifted"}

log = logging.getLogger(__name__)


class Removed(Exception):
    """Fleet no longer knows this agent."""


class Sync:
    """The stream only gives hints. Heartbeats alone lead to the same state, more slowly."""

    def __init__(self, fleet: Fleet, url: str, agent_id: str, protection: Protection) -> None:
        self._fleet = fleet
        self._host = urlsplit(url.strip()).hostname
        self._agent_id = agent_id
        self._protection = protection
        self._usage = Usage()
        self._hints: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._interval = 60.0
        self._policy_due = True
        self._update_at = self._heartbeat_at = 0.0

    def listen(self) -> None:
        failures = 0
        while True:
            try:
                for event in self._fleet.stream():
                    failures = 0
                    self._hints.put(event.name)
            except ApiError as error:
                log.warning("No event stream: %s", error)
            failures += 1
            time.sleep(retries.backoff(failures))

    def run(self) -> None:
        failures = 0
        while True:
            self._find_manager()
            try:
                self._step()
            except ApiError as error:
                log.warning("Out of step with fleet: %s", error)
                failures += 1
                time.sleep(retries.backoff(failures))
            else:
                failures = 0
                self._take_hints()

    def _step(self) -> None:
        try:
            self._fetch()
        finally:
            # Also after a failed fetch: the agent is alive, and may have applied a part.
            self._protection.enforce(time.time())
            pulse = self._heartbeat()
            self._interval = pulse.heartbeat_interval
            self._heartbeat_at = time.monotonic() + self._interval
        if pulse.pending_policies:
            self._policy_due = True
            self._heartbeat_at = time.monotonic() + min(1, self._interval)
        if pulse.bundle_version != self._protection.version:
            self._update_soon()

    def _fetch(self) -> None:
        if self._policy_due:
            self._protection.apply_plan(policy.plan(self._fleet.policy(self._agent_id)))
            self._policy_due = False
        if time.monotonic() >= self._update_at:
            self._protection.apply_update(self._fleet.update(self._protection.version))
            self._update_at = math.inf

    def _heartbeat(self) -> Pulse:
        beat = self._usage.read()
        beat.version = VERSION
        beat.policy_version = self._protection.policy_version
        beat.policy_error = "; ".join(self._protection.problems) or None
        beat.bundle_version = self._protection.enforced_version
        try:
            return self._fleet.heartbeat(self._agent_id, beat)
        except ApiError as error:
            # A proxy's 404 must not cost the agent its key.
            if error.status in (401, 404) and error.code != "unexpected_answer":
                raise Removed from error
            raise

    def _take_hints(self) -> None:
        """Return when something is due and no hint is left, so that a burst costs one fetch."""
        with suppress(queue.Empty):
            while True:
                wait = min(self._heartbeat_at, self._update_at) - time.monotonic()
                hint = self._hints.get(timeout=max(0, wait))
                if hint in _POLICY_HINTS:
                    self._policy_due, self._heartbeat_at = True, 0
                if hint in _URGENT_HINTS:
                    self._update_at = 0
                elif hint == "bundle_updated":
                    self._update_soon()

    def _update_soon(self) -> None:
        if self._update_at == math.inf:
            jitter = random.uniform(0, min(JITTER_SECONDS, self._interval))
            self._update_at = time.monotonic() + jitter

    def _find_manager(self) -> None:
        # When the name does not resolve, the addresses last known stay spared.
        with suppress(OSError):
            found = socket.getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
            self._protection.set_manager({str(entry[4][0]) for entry in found})
