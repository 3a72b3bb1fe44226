"""What this host blocks: fleet's list and its own blocks, less all that must never be blocked."""

import logging
import threading
from collections.abc import Iterable
from pathlib import Path

from vedette_agent import files
from vedette_agent.attempts import Attempts
from vedette_agent.enforcers import Enforcer
from vedette_agent.policy import Plan
from vedette_agent.spans import Spans, addresses
from vedette_schema.feeds import AgentUpdate
from vedette_schema.wire import Wire

LOOPBACK = ("127.0.0.0/8", "::1")
RETRY_SECONDS = 5
# Reloading a firewall may flush the table, and nothing announces that.
REFRESH_SECONDS = 300

log = logging.getLogger(__name__)


class Held(Wire):
    """Kept on disk, so that a restart while fleet is away loses no protection."""

    plan: Plan
    version: str | None = None
    listed: set[str] = set()
    allowlist: list[str] = []
    manager: set[str] = set()
    host_blocks: dict[str, float] = {}  # and when each ends


class Protection:
    """Safe to share between threads. A change takes effect at the next `enforce`."""

    def __init__(self, path: Path, enforcers: list[Enforcer], never: Iterable[str]) -> None:
        self._path = path
        self._enforcers = enforcers
        self._never = [*LOOPBACK, *never]
        self._lock = threading.Lock()
        self._held = files.load(path, Held) or Held(Plan())
        self._attempts = Attempts(self._held.plan.rules)
        self._due = 0.0
        self._failure: str | None = None
        self.enforced_version: str | None = None
        self._spare()

    @property
    def version(self) -> str | None:
        return self._held.version

    @property
    def policy_version(self) -> str | None:
        return self._held.plan.version

    @property
    def problems(self) -> list[str]:
        return self._held.plan.problems + ([self._failure] if self._failure else [])

    def set_manager(self, manager: set[str]) -> None:
        with self._lock:
            if manager != self._held.manager:
                self._held.manager = manager
                self._spare()

    def apply_plan(self, plan: Plan) -> None:
        with self._lock:
            if plan.rules != self._held.plan.rules:
                self._attempts = Attempts(plan.rules)
            if not plan.rules:
                self._held.host_blocks.clear()
            if plan != self._held.plan:
                self._held.plan, self._due = plan, 0

    def apply_update(self, update: AgentUpdate) -> None:
        with self._lock:
            held = self._held
            if update.version == held.version and not update.full:
                return
            kept = set() if update.full else held.listed
            kept -= addresses(update.removed_iocs.ip_blocklist)
            held.listed = kept | addresses(update.iocs.ip_blocklist)
            held.version, held.allowlist = update.version, update.allowlist
            self._spare()

    def count_failure(self, address: str, now: float) -> None:
        with self._lock:
            if address in self._held.host_blocks or not self._spared.cut_from(address):
                return
            if end := self._attempts.count(address, now):
                log.info("Blocking %s on this host", address)
                self._held.host_blocks[address], self._due = end, 0

    def enforce(self, now: float) -> None:
        with self._lock:
            if now < self._due:
                return
            held = self._held
            held.host_blocks = {
                address: end
                for address, end in held.host_blocks.items()
                if end > now and self._spared.cut_from(address)
            }
            wanted = held.listed | held.host_blocks.keys()
            blocked = sorted({piece for value in wanted for piece in self._spared.cut_from(value)})
            try:
                for enforcer in self._enforcers:
                    enforcer(blocked)
                files.save(self._path, held)
            except OSError as error:
                log.error("Cannot enforce blocks: %s", error)
                self._failure, self._due = f"cannot enforce blocks: {error}", now + RETRY_SECONDS
            else:
                self._failure, self.enforced_version = None, held.version
                self._due = min([now + REFRESH_SECONDS, *held.host_blocks.values()])

    def _spare(self) -> None:
        self._spared = Spans([*self._never, *self._held.manager, *self._held.allowlist])
        self._due = 0
