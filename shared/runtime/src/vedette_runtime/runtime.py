"""The parts that every service has, and their life in one worker."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from vedette_runtime import __version__
from vedette_runtime.access.directory import Directory
from vedette_runtime.clock import Clock
from vedette_runtime.concurrency import loops
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.concurrency.threads import Threads
from vedette_runtime.db import idempotency
from vedette_runtime.db.clock_steps import bring_forward
from vedette_runtime.db.jobs import Job, Step
from vedette_runtime.db.pool import WATCH_SECONDS, Database
from vedette_runtime.db.retention import prune
from vedette_runtime.db.siblings import Siblings
from vedette_runtime.errors import Unavailable
from vedette_runtime.events.bus import Bus
from vedette_runtime.events.follower import Follower
from vedette_runtime.events.relay import Relay
from vedette_runtime.events.replica import Replica
from vedette_runtime.events.responder import Responder
from vedette_runtime.limits import store as usage
from vedette_runtime.limits.addresses import Proxies
from vedette_runtime.limits.downloads import Downloads
from vedette_runtime.limits.gate import Gate
from vedette_runtime.limits.meter import HOUR, MINUTE, Meter
from vedette_runtime.settings import Settings
from vedette_schema.events import ServiceName

T = TypeVar("T")


class Runtime:
    version = __version__

    def __init__(self, name: ServiceName, settings: Settings, clock: Clock) -> None:
        from vedette_runtime.telemetry.metrics import Metrics  # only workers may import it

        self.name = name
        self.settings = settings
        self.db = Database(settings.database_url, name, settings.database_connections, clock)
        self.bus = Bus(name, settings.nats_url)
        self.responder = Responder(name, self.db)
        self.directory = Directory(self.db)
        self.gate = Gate(settings)
        self.meter = Meter(self.db)
        self.metrics = Metrics()
        self.proxies = Proxies(settings.trusted_proxies)
        # Costly queries get three fifths of the pool, so lookups, heartbeats and writes have room.
        reading = max(2, settings.database_connections * 3 // 5)
        self.queries = FairQueue("queries", places=reading, share=max(1, reading // 3))
        # Few builds run at once, since each holds a whole list in memory.
        self.builds = FairQueue("builds of whole lists", places=2, share=1)
        self.downloads = Downloads()
        self.followers: list[Follower] = []
        self.siblings: Siblings | None = None  # set if the server has other workers
        # Awaited before the first request, unless the database is down.
        self.on_start: list[Callable[[], Awaitable[object]]] = []
        # Called when the worker is told to stop, while requests are still being finished.
        self.on_stop: list[Callable[[], object]] = []
        # Called with the status of each answer, except those to probes.
        self.on_answer: list[Callable[[int], object]] = []
        # An SQL condition that a row of the log must also meet before it is pruned.
        self.log_prunable = "true"
        # Set when the worker is told to stop, so that /ready turns a load balancer away.
        self.draining = False
        self.parts: dict[str, Any] = {"runtime": self, "settings": settings}
        self._loops: list[Callable[[], Awaitable[None]]] = []
        self._flushes: list[Callable[[], Awaitable[object]]] = []
        self._wire()

    def _wire(self) -> None:
        settings = self.settings
        self.repeat("watch the database", self.db.watch, WATCH_SECONDS)
        self.repeat("share usage", self.meter.share, 1)
        self.every("prune usage", MINUTE, usage.prune)
        kept = timedelta(days=settings.log_days)
        self.every(
            "prune log", HOUR, lambda tx: prune(tx, "log", "at", kept, only=self.log_prunable)
        )
        self.retain("audit", "at", timedelta(days=settings.audit_days), counted_by="org_id")
        self.retain("idempotency", "at", idempotency.KEPT)
        self.retain("credentials", "expires_at", timedelta(days=1))
        if settings.nats_url:
            self.repeat("connect to NATS", self.bus.serve_one_connection, 0.2)
            self.bus.duties += [self.responder.run, Relay(self.bus, self.db, settings).run]

    def provide(self, **parts: object) -> None:
        """Make these the app's dependencies, which handlers ask for by name."""
        self.parts |= parts

    def part(self, kind: type[T]) -> T:
        return next(part for part in self.parts.values() if isinstance(part, kind))

    def repeat(
        self,
        name: str,
        step: Callable[[], Awaitable[object]],
        seconds: float,
        wake: asyncio.Event | None = None,
    ) -> None:
        """Run a step in every worker."""
        self._loops.append(partial(loops.repeat, name, step, seconds, wake))

    def flush_every(
        self, name: str, flush: Callable[[], Awaitable[object]], seconds: float
    ) -> None:
        """Store what a worker has counted in memory, regularly and once more when it stops."""
        self.repeat(name, flush, seconds)
        self._flushes.append(flush)

    def every(self, name: str, seconds: float, step: Step) -> None:
        """Run a job in one worker of one replica."""
        self.repeat(name, Job(self.db, name, seconds, step).run_if_due, min(seconds / 2, 1))

    def retain(
        self, table: str, column: str, age: timedelta, counted_by: str | None = None
    ) -> None:
        self.every(f"prune {table}", HOUR, lambda tx: prune(tx, table, column, age, counted_by))

    def limit_ahead(self, table: str, column: str, longest: timedelta = timedelta(0)) -> None:
        """Keep a column's times at most `longest` ahead, in case the clock is set back."""
        step = partial(
            bring_forward, clock=self.db.clock, table=table, column=column, longest=longest
        )
        self.every(f"limit {table}.{column}", MINUTE, step)

    def follow(
        self, replica: Replica, on_caught_up: Callable[[], None] = lambda: None
    ) -> Follower | None:
        if not self.settings.nats_url:
            return None
        follower = Follower(self.db, self.bus, replica, on_caught_up)
        self.followers.append(follower)
        self.bus.duties.append(follower.run)
        self.repeat(f"check on {follower.owner}", follower.check, 0.5)
        return follower

    def stop_soon(self) -> None:
        for callback in self.on_stop:
            callback()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(Threads())
        await self.db.watch()
        with suppress(Unavailable):
            for prepare in self.on_start:
                await prepare()
        tasks: list[asyncio.Task[None]] = [asyncio.ensure_future(loop()) for loop in self._loops]
        try:
            yield
        finally:
            self.stop_soon()
            await loops.cancel(tasks)
            with suppress(Unavailable, TimeoutError):
                for flush in self._flushes:
                    await asyncio.wait_for(flush(), 1)
            await self.db.close()
