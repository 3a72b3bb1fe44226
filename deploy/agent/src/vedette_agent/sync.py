"""Keeping in step with fleet: heartbeats, the policy, updates and the host's own blocks."""

import logging
import math
import queue
import random
import secrets
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from itertools import chain

from msgspec.structs import replace

from vedette_agent import host, policy
from vedette_agent.blocking.protection import Protection
from vedette_agent.bundle import Bundle
from vedette_agent.health import Health
from vedette_agent.heartbeat import Heartbeats
from vedette_agent.link.membership import Link, Membership
from vedette_agent.responses.responder import Responder
from vedette_client import ApiError, retries
from vedette_client.sse import StreamEvent
from vedette_schema.attacks import SIGN_IN
from vedette_schema.blocks import MAX_HOST_BLOCKS, BlockCreated, BlockLifted
from vedette_schema.fleet import AgentEvent, BundleUpdated, Heartbeat
from vedette_schema.versions import version_time
from vedette_schema.wire import Timestamp

JITTER_SECONDS = 30
GOODBYE_SECONDS = 2
# However often things change, this keeps the agent well within fleet's limit on requests.
PAUSE_SECONDS = 0.25
_ANYTHING = {"connected", "resync"}
_POLICY_HINTS = _ANYTHING | {
    *("policy_created", "policy_withdrawn", "overrides_changed", "agent_retagged"),
}
_URGENT_HINTS = _ANYTHING | {"block_created", "block_lifted", "address_unblocked"}
_HEARTBEAT_HINTS = _ANYTHING | {"agent_restarted", "approval_decided", "action_ordered"}

log = logging.getLogger(__name__)
# An event of the stream, a reason to send a heartbeat, or None for a change on this host.
Hints = queue.SimpleQueue[StreamEvent | ApiError | None]


class Removed(Exception):
    """A person has removed this agent from fleet."""


class Sync:
    """Stream events hint that something should be fetched now.

    A new block also holds at once, until the next update says whether it stands. Waiting for that
    update would be slow, because the whole fleet fetches it at once.

    Without the stream, heartbeats lead to the same state, more slowly.
    """

    def __init__(
        self,
        membership: Membership,
        protection: Protection,
        bundle: Bundle,
        responder: Responder,
        heartbeats: Heartbeats,
        health: Health,
        hints: Hints,
    ) -> None:
        self._membership = membership
        self._protection = protection
        self._bundle = bundle
        self._responder = responder
        self._heartbeats = heartbeats
        self.last_contact: Timestamp | None = None
        self._health = health
        self._hints = hints
        self._first_heartbeat = threading.Event()
        self._interval = 60.0
        self._sending = threading.Lock()
        self._beats = 1
        self._fetched_at = 0.0
        self._asked_at = 0.0  # when the last update was asked for
        self._connected_at = math.inf
        self._nonce: str | None = None  # kept until fleet has answered
        self._start_afresh()

    def send_events(self, events: list[AgentEvent]) -> None:
        identity, fleet = self.link_when_ready()
        fleet.send_events(identity.id, events)
        signed_in = (each.details["clientIp"] for each in events if each.type == SIGN_IN)
        self._protection.note_sign_ins_delivered(signed_in)

    def listen(self) -> None:
        """Turn the events of fleet's stream into hints, for as long as the agent runs."""
        retrying = retries.until_success(self._note_no_stream)
        while True:
            link, first, stream = retrying(self._open_stream)
            try:
                with closing(stream):
                    for event in chain([first], stream):
                        self._act_ahead(event)
                        self._hints.put(event)
                        if link is not self._membership.link:
                            break
            except ApiError as error:
                self._note_no_stream(error)
            time.sleep(PAUSE_SECONDS)

    def run(self) -> None:
        retrying = retries.until_success(partial(log.warning, "Out of step with fleet: %s")).copy(
            wait=lambda state: min(retries.BACKOFF(state), self._interval)
        )
        while True:
            retrying(self._step)
            self._take_hints()

    def say_goodbye(self) -> None:
        """Tell fleet that the agent is stopping, unless that takes long."""

        def send(link: Link) -> None:
            self._sending.acquire()  # never released, so no heartbeat follows this one
            self._beats, self._nonce = self._beats + 1, None
            beat = self._heartbeats.farewell(link.identity, self._membership.hostname)
            with suppress(ApiError):
                link.fleet.heartbeat(link.identity.id, self._numbered(beat))

        if self._sent and self._membership.link:
            sender = threading.Thread(target=send, args=(self._membership.link,), daemon=True)
            sender.start()
            sender.join(GOODBYE_SECONDS)

    def _open_stream(self) -> tuple[Link, StreamEvent, Generator[StreamEvent, None, None]]:
        """A stream connects only when it is read, so this also takes its first event."""
        link = self.link_when_ready()
        stream = link.fleet.stream()
        return link, next(stream), stream

    def _act_ahead(self, event: StreamEvent) -> None:
        if event.name == "connected":
            self._connected_at = time.monotonic()
        elif event.name == BlockCreated.NAME and self._is_news(event):
            self._protection.announce(event.read(BlockCreated))
        elif event.name == BlockLifted.NAME:
            self._protection.forget_announced([event.read(BlockLifted).value])

    def _is_news(self, event: StreamEvent) -> bool:
        """A stream that resumes first replays old events, whose blocks may have been lifted.

        An update that was asked for after it connected covers all of those. Its version and an
        event's id are both times by fleet's clock.
        """
        if self._asked_at <= self._connected_at:
            return False
        updated_at = version_time(self._protection.version)
        if not (updated_at and event.id and event.id.isdecimal()):
            return False
        return int(event.id) > round(updated_at.timestamp() * 1000)

    def _note_no_stream(self, error: ApiError) -> None:
        log.warning("No event stream: %s", error)
        self._hints.put(error)

    def link_when_ready(self) -> Link:
        """Wait for the first heartbeat, so that fleet knows what to spare before any event."""
        self._first_heartbeat.wait()
        assert self._membership.link
        return self._membership.link

    def _start_afresh(self) -> None:
        self._sent: Heartbeat | None = None
        self._policy_due = True
        self._update_at = self._heartbeat_at = 0.0
        self._protection.report_again()

    def _step(self) -> None:
        if time.monotonic() >= self._heartbeat_at:
            self._heartbeats.find_fleet()
            self._membership.save_if_needed()
        link = self._send_heartbeat(self._membership.link or self._membership.enrol())
        self._first_heartbeat.set()
        identity, fleet = link
        if self._protection.needs_recovery:
            self._protection.recover_blocks(fleet.host_blocks(identity.id))
        if time.monotonic() >= self._update_at:
            self._fetch_update(link)
        self._fetch_policy(link)
        while blocks := self._protection.unreported_blocks()[:MAX_HOST_BLOCKS]:
            try:
                fleet.send_host_blocks(identity.id, blocks)
            except ApiError as error:
                if error.code not in ("invalid_request", "limit_reached"):
                    raise
                log.warning("Fleet refused a report of this host's blocks: %s", error)
            self._protection.note_reported(blocks)

    def _fetch_update(self, link: Link) -> None:
        """What to spare comes before the policy's rules, and those before anything is found."""
        held = self._protection.bundle_version
        asked_at, announced = time.monotonic(), self._protection.announced()
        update = link.fleet.update(None if self._bundle.lags(held) else self._protection.version)
        self._fetched_at = time.monotonic()
        self._protection.apply_update(update)
        self._asked_at = asked_at  # only now, since the stream's thread reads the version after it
        self._protection.forget_announced(announced)
        self._update_at = math.inf
        try:
            self._fetch_policy(link)
        finally:
            self._bundle.apply(update, held)

    def _fetch_policy(self, link: Link) -> None:
        if self._policy_due:
            self._protection.apply_plan(policy.plan(link.fleet.policy(link.identity.id)))
            self._policy_due = False
            self._hints.put(None)

    def _send_heartbeat(self, link: Link) -> Link:
        """Send a heartbeat if one is due or it has changed. Returns the link to go on with."""
        beat = self._heartbeats.heartbeat(link.identity, self._membership.hostname)
        if beat == self._sent and time.monotonic() < self._heartbeat_at:
            return link
        if self._membership.is_copy:
            return self._split(link)
        try:
            with self._sending:
                pulse = link.fleet.heartbeat(link.identity.id, self._numbered(host.with_load(beat)))
                self._beats, self._nonce = self._beats + 1, None
        except ApiError as error:
            return self._recover(link, error)
        self._protection.set_fleet_time(pulse.last_heartbeat.timestamp())
        self._responder.take(pulse)
        self.last_contact = pulse.last_heartbeat
        self._sent, self._interval = beat, pulse.heartbeat_interval
        self._heartbeat_at = time.monotonic() + self._interval
        self._policy_due |= pulse.pending_policies > 0
        is_behind = pulse.bundle_version != self._protection.version
        if is_behind or self._bundle.lags(self._protection.bundle_version):
            self._update_within(JITTER_SECONDS)
        return link

    def _numbered(self, beat: Heartbeat) -> Heartbeat:
        """Add a count and a random nonce, by which fleet detects a clone of a running machine."""
        self._nonce = self._nonce or secrets.token_hex(8)
        return replace(
            beat, host=beat.host and replace(beat.host, beat=self._beats, nonce=self._nonce)
        )

    def _recover(self, link: Link, error: ApiError) -> Link:
        """Act on a refused heartbeat by its code, since a bare 401 may come from a proxy."""
        if error.code == "agent_removed":
            raise Removed from error
        if error.code == "identity_in_use":
            return self._split(link)
        if error.code != "unauthorized":
            raise error
        log.warning("Fleet no longer knows this agent. It goes on enforcing, and enrols again")
        return self._begin_as(self._membership.enrol())

    def _split(self, shared: Link) -> Link:
        try:
            own = self._membership.split(shared)
        except ApiError as error:
            # The original, such as an image's source, was removed. This clone still needs to enrol.
            if error.code in ("agent_removed", "unauthorized"):
                return self._begin_as(self._membership.enrol())
            if retries.is_transient(error):
                raise
            problem = f"Another machine has this identity, and fleet gave no new one: {error}"
            self._health.report("state", "identity", problem)
            self._sent = self._heartbeats.heartbeat(shared.identity, self._membership.hostname)
            self._update_at, self._policy_due = 0, True
            self._heartbeat_at = time.monotonic() + self._interval
            return shared
        log.warning(
            "Another machine has the identity %s, so this one has a new one", shared.identity.id
        )
        self._health.clear("state", "identity")
        return self._begin_as(own)

    def _begin_as(self, link: Link) -> Link:
        self._start_afresh()
        return self._send_heartbeat(link)

    def _take_hints(self) -> None:
        """Return when something is due and no hint is left, so that a burst costs one fetch."""
        news_at, rested_at = math.inf, time.monotonic() + PAUSE_SECONDS
        with suppress(queue.Empty):
            while True:
                due = max(rested_at, min(self._heartbeat_at, self._update_at, news_at))
                if self._update_at == 0:  # urgent, so only another update can make it wait
                    due = self._fetched_at + PAUSE_SECONDS
                hint = self._hints.get(timeout=max(0, due - time.monotonic()))
                if isinstance(hint, StreamEvent):
                    self._schedule(hint)
                elif hint:
                    self._heartbeat_at = 0
                if hint is None or self._policy_due:
                    news_at = 0

    def _schedule(self, event: StreamEvent) -> None:
        self._policy_due |= event.name in _POLICY_HINTS
        if event.name in _HEARTBEAT_HINTS:
            self._heartbeat_at = 0
        if event.name == BlockCreated.NAME and self._is_announced(event):
            # It holds already, so leave fleet free to tell the other agents.
            self._update_at = min(self._update_at, time.monotonic() + PAUSE_SECONDS)
        elif event.name in _URGENT_HINTS:
            self._update_at = 0
        if event.name == BundleUpdated.NAME:
            self._update_within(event.read(BundleUpdated).spread_seconds)
        if event.name == "resync":  # fleet may have been restored from a backup
            self._protection.report_again()

    def _is_announced(self, event: StreamEvent) -> bool:
        return event.read(BlockCreated).value in self._protection.announced()

    def _update_within(self, seconds: float) -> None:
        """At a random time, so that a large fleet does not come all at once."""
        latest = time.monotonic() + min(seconds, self._interval)
        if self._update_at > latest:
            self._update_at = random.uniform(time.monotonic(), latest)
