"""The agent's parts, put together."""

import os
import socket
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from vedette_agent import bundle, overview, threads
from vedette_agent.blocking import state_store
from vedette_agent.blocking.enforcement import Enforcement, Enforcer
from vedette_agent.blocking.enforcers.block_file import BlockFile
from vedette_agent.blocking.enforcers.nftables import Nftables
from vedette_agent.blocking.protection import Protection
from vedette_agent.bundle import Bundle
from vedette_agent.detectors import Detectors
from vedette_agent.findings import Finding
from vedette_agent.health import Health, cause
from vedette_agent.heartbeat import Heartbeats
from vedette_agent.link.membership import REMOVED, Membership
from vedette_agent.link.reporter import Reporter
from vedette_agent.link.spool import Spool
from vedette_agent.logs.watcher import POSITIONS
from vedette_agent.overview import Overview
from vedette_agent.responses.responder import Responder
from vedette_agent.state import State
from vedette_agent.sync import Hints, Removed, Sync
from vedette_client import Vedette
from vedette_client.fleet import Fleet
from vedette_schema.actions import ActionName
from vedette_schema.wire import Timestamp

REVIEW_SECONDS = 2
USES_NFTABLES = "uses-nftables"
BLOCK_FILE = "blocked.txt"


@dataclass(frozen=True)
class Options:
    """The command's options, which its help describes."""

    fleet_url: str
    ca_file: str | None
    state: Path
    journal: bool
    log: tuple[Path, ...]
    parsers: Path
    proxy: tuple[str, ...]
    audit_log: Path
    watch: tuple[Path, ...]
    allow: tuple[ActionName, ...]
    block_file: Path | None
    block_folder: Path | None
    nftables: bool
    never_block: tuple[str, ...]
    no_vouch: bool
    hostname: str | None
    tag: tuple[str, ...]


def _default_block_file(options: Options) -> Path | None:
    """Each block rewrites the whole file, so with nftables it is written only if an earlier run
    left one, which a program may be reading.
    """
    files = [folder / BLOCK_FILE for folder in (options.block_folder, options.state) if folder]
    return next(filter(Path.exists, files), None) if options.nftables else files[0]


class Agent:
    def __init__(self, options: Options) -> None:
        """Raises `Removed`, or what keeps a first start from enrolling."""
        self._options = options
        self._hints = hints = Hints()
        self._wakes = threads.Wakes()
        self._health = health = Health(lambda: hints.put(None))
        self._state = state = State(options.state, health)
        enforcers: list[Enforcer] = [Nftables()] if options.nftables else []
        if block_file := options.block_file or _default_block_file(options):
            enforcers.append(BlockFile(block_file))
        self._enforcement = enforcement = Enforcement(enforcers, health, lambda: hints.put(None))
        if (options.state / REMOVED).exists():
            self._lift_blocks()
            raise Removed
        self._membership = membership = self._join()
        self._keep_track_of_table()
        self._protection = protection = Protection(
            state,
            enforcement.in_force,
            [*options.never_block, *options.proxy],
            vouches=not options.no_vouch,
            on_change=lambda: self._wakes.put(None),
        )
        self._spool, rules = Spool(state), Bundle(state)
        self._reporter = Reporter(self._spool)
        self._responder = responder = Responder(
            state, protection, options.allow, membership.hostname
        )
        self._detectors = Detectors(
            state,
            protection,
            rules,
            self._report,
            parsers=options.parsers,
            proxies=options.proxy,
            audit_log=options.audit_log,
            folders=options.watch,
        )
        self._heartbeats = Heartbeats(
            options.fleet_url, health, protection, enforcement, self._detectors, responder
        )
        self._sync = Sync(membership, protection, rules, responder, self._heartbeats, health, hints)

    def run(self) -> None:
        """Until a signal, or `Removed`."""
        sync, watcher = self._sync, self._detectors.watcher
        watcher.follow(list(self._options.log), with_journal=self._options.journal)
        jobs = [
            *(sync.run, sync.listen, self._review, self._responder.run, *self._detectors.jobs),
            lambda: self._reporter.deliver(sync.send_events),
            lambda: self._responder.deliver(sync.link_when_ready),
        ]
        try:
            with closing(self._detectors):
                # Once each before the first heartbeat, so that it reports the real state.
                self._heartbeats.find_own_addresses()
                watcher.step()
                self._enforcement.tick(self._protection)
                threads.run(jobs, lambda: self._enforcement.tick(self._protection), self._wakes)
        except Removed:
            self._membership.leave()
            self._responder.remove()
            self._lift_blocks()
            raise
        self._protection.save()
        sync.say_goodbye()

    def _keep_track_of_table(self) -> None:
        """A table that an earlier run filled would go on dropping, with nobody to lift a block."""
        if self._options.nftables:
            with suppress(OSError):
                (self._state.folder / USES_NFTABLES).touch()
        elif (self._state.folder / USES_NFTABLES).exists():
            try:
                Nftables().remove()
                self._state.delete(USES_NFTABLES)
            except OSError as error:
                problem = f"Cannot remove the table of an earlier --nftables: {cause(error)}"
                self._health.report("state", USES_NFTABLES, problem)

    def _join(self) -> Membership:
        options = self._options

        def connect(token: str) -> Fleet:
            return Vedette(fleet_url=options.fleet_url, ca_file=options.ca_file, token=token).fleet

        token, name = os.environ.get("VEDETTE_TOKEN"), options.hostname or socket.gethostname()
        membership = Membership(self._state, connect, token, name, list(options.tag))
        # A first start exits if it cannot enrol. Later ones keep running, to enforce saved blocks.
        if membership.is_new and not (options.state / state_store.SNAPSHOT).exists():
            membership.enrol()
        return membership

    def _report(self, findings: list[Finding]) -> None:
        dated = [replace(each.event, timestamp=self._by_fleets_clock(each)) for each in findings]
        for event in dated:
            self._protection.count(event)
        self._reporter.add(dated)
        self._responder.consider(findings)

    def _by_fleets_clock(self, finding: Finding) -> Timestamp:
        at = finding.event.timestamp.timestamp() if finding.event.timestamp else time.time()
        return Timestamp.of(max(at + self._protection.clock_offset, 0))

    def _review(self) -> None:
        """Notice the changes that nothing announces, and keep the overview up to date."""
        saved: Overview | None = None
        told = None
        while True:
            seen = self._overview()
            if (seen.capabilities, seen.problems) != told:
                told = seen.capabilities, seen.problems
                self._hints.put(None)
            if seen != saved and self._state.save(overview.FILE, seen):
                saved = seen
            time.sleep(REVIEW_SECONDS)
            self._heartbeats.find_own_addresses()

    def _overview(self) -> Overview:
        plan, link = self._protection.plan, self._membership.link
        listed, own = self._protection.blocks()
        return Overview(
            agent_id=link.identity.id if link else None,
            hostname=self._membership.hostname,
            fleet_url=self._options.fleet_url,
            last_contact=self._sync.last_contact,
            policy_version=plan.version,
            host_rules=[each.summary for each in plan.rules],
            responses=len(plan.responses),
            logs=self._detectors.watcher.logs(),
            folders=[str(each) for each in self._options.watch],
            capabilities=self._heartbeats.capabilities(),
            enforcing=self._enforcement.status()[0],
            listed=listed,
            own_blocks=len(own),
            newest_blocks=own[-overview.MAX_BLOCKS :],
            actions=self._responder.in_force(),
            spooled=self._spool.waiting(),
            problems=[*self._health.all_problems(), *self._heartbeats.policy_problems()],
        )

    def _lift_blocks(self) -> None:
        self._enforcement.remove()
        self._state.delete(state_store.SNAPSHOT, state_store.JOURNAL)
        self._state.delete(POSITIONS, bundle.FILE, overview.FILE)
