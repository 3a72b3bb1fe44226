"""Applies the host's blocks to each enforcer, and tracks which enforcers are up to date."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from vedette_agent.blocking.protection import Protection, Wanted
from vedette_agent.health import Health, cause

RETRY_SECONDS = 2


class Enforcer(Protocol):
    """Each method may raise `OSError`."""

    name: str
    drops_packets: bool

    def apply(self, blocked: set[str], changed: set[str] | None = None) -> None:
        """`changed`, if known, is what has joined or left `blocked` since the last success."""

    def is_intact(self) -> bool:
        """Whether what was applied still holds. It is called several times a second."""

    def read(self) -> set[str]: ...

    def remove(self) -> None: ...


class Enforcement:
    """One thread calls `tick`. An enforcer that fails is tried again, and stops no other."""

    def __init__(
        self, enforcers: list[Enforcer], health: Health, on_change: Callable[[], object]
    ) -> None:
        self._enforcers = enforcers
        self._health = health
        self._on_change = on_change
        self._wanted = Wanted(None, set(), set())
        self._retry_at = dict.fromkeys(enforcers, 0.0)  # only the outdated enforcers
        self._save_at = 0.0
        self.version: str | None = None  # the last that every enforcer has been given

    def status(self) -> tuple[bool, str | None]:
        """Whether packets are dropped as they should be, and the text of any problems."""
        problems = self._health.problems("enforcing")
        droppers = [each.name for each in self._enforcers if each.drops_packets]
        said = list(problems.values())
        if not droppers:
            said.append("It only writes a block file. Start it with --nftables to drop packets.")
        return any(name not in problems for name in droppers), " ".join(said) or None

    def in_force(self) -> set[str]:
        for enforcer in self._enforcers:
            with suppress(OSError):
                if blocked := enforcer.read():
                    return blocked
        return set()

    def tick(self, protection: Protection) -> None:
        changed = protection.wanted()
        self._wanted = changed or self._wanted
        for enforcer in self._enforcers:
            try:
                self._update(enforcer, changed.changed if changed else set())
            except OSError as error:
                self._retry_at[enforcer] = time.monotonic() + RETRY_SECONDS
                problem = f"Cannot write to {enforcer.name}: {cause(error)}."
                self._health.report("enforcing", enforcer.name, problem)
        if changed:
            self.version = changed.version
            self._on_change()
        if time.monotonic() >= self._save_at and not protection.save():
            self._save_at = time.monotonic() + RETRY_SECONDS

    def remove(self) -> None:
        for enforcer in self._enforcers:
            try:
                enforcer.remove()
            except OSError as error:
                problem = f"Cannot lift the blocks in {enforcer.name}: {cause(error)}."
                self._health.report("enforcing", enforcer.name, problem)

    def _update(self, enforcer: Enforcer, changed: set[str]) -> None:
        difference = None
        if enforcer in self._retry_at:
            if not changed and time.monotonic() < self._retry_at[enforcer]:
                return
        elif not enforcer.is_intact():
            problem = f"Something else changed {enforcer.name}, and the agent is mending it."
            self._health.report("enforcing", enforcer.name, problem)
        elif changed:
            difference = changed
        else:
            return
        enforcer.apply(self._wanted.blocked, difference)
        self._retry_at.pop(enforcer, None)
        self._health.clear("enforcing", enforcer.name)
