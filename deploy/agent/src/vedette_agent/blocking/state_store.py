"""Keeps the protection's state as a snapshot and a journal, so a small change is a small write."""

import os
import secrets
from collections.abc import Callable
from copy import copy
from typing import Any

import msgspec
from msgspec.structs import asdict, fields

from vedette_agent.addresses import addresses
from vedette_agent.blocking.protection_state import ProtectionState
from vedette_agent.policy import Plan
from vedette_agent.state import State
from vedette_schema import wire
from vedette_schema.blocks import HostBlock
from vedette_schema.wire import Timestamp, Wire

SNAPSHOT = "protection.json"
JOURNAL = "protection.journal"
MAX_JOURNAL_BYTES = 1 << 20
_TYPES = {field.name: field.type for field in fields(ProtectionState)}


class Snapshot(ProtectionState):
    generation: str | None = None  # tells its journal from one that a crash left behind
    host_blocks: dict[str, float] = {}  # release 0.1 stored only when each block ends


class _Change(Wire):
    """A line of the journal. `put` adds to a field that is a set or a dict, and replaces others."""

    generation: str
    put: dict[str, msgspec.Raw] = {}
    drop: dict[str, list[str]] = {}


class StateStore:
    def __init__(self, folder: State) -> None:
        self._folder = folder
        self._generation = ""
        self._journal_bytes = 0
        self._saved: dict[str, Any] = {}  # all but `listed`, or nothing if a snapshot is due

    def load(self, in_force: Callable[[], set[str]], now: float) -> ProtectionState:
        """With no usable file, keep blocking what is `in_force` until fleet sends an update."""
        if (saved := self._read()) is None:
            return ProtectionState(Plan(), listed=addresses(in_force()), lost=True)
        state = ProtectionState(
            **{name: getattr(saved, name) for name in ProtectionState.__struct_fields__}
        )
        for address, end in saved.host_blocks.items():
            state.own_blocks[address] = HostBlock(
                value=address,
                reason="A rule of scope host",
                created_at=Timestamp.of(now),
                expires_at=Timestamp.of(min(max(end, 0), now + 1e10)),
                policy_version=state.plan.version,
            )
        state.bundle_version = state.bundle_version or state.version
        if not state.protected:  # only a full update brings them, so ask for one
            state.version = None
        # These go into the firewall's commands, so nothing but addresses may be among them.
        state.listed = addresses(state.listed)
        state.own_blocks = {
            key: each for key, each in state.own_blocks.items() if addresses([key]) == {key}
        }
        return state

    def _read(self) -> Snapshot | None:
        remedy = "What was blocked stays so, and the rest comes from fleet."
        if (state := self._folder.load(SNAPSHOT, Snapshot, remedy)) is None:
            return None
        try:
            # What follows the last newline is a write that was cut short.
            for line in (self._folder.folder / JOURNAL).read_bytes().split(b"\n")[:-1]:
                if (change := wire.decode(line, _Change)).generation == state.generation:
                    _replay(change, state)
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, RecursionError, msgspec.DecodeError) as error:
            self._folder.note_damage(JOURNAL, error, remedy)
            return None  # the snapshot alone could bring back blocks that have been lifted
        return state

    def save(self, state: ProtectionState, touched: set[str] | None) -> bool:
        """Only the `touched` values have joined or left `listed` since the last call. None: any."""
        saved, self._saved = self._saved, {}
        appended = saved and touched is not None and self._append(state, saved, touched)
        if not appended and not self._write_snapshot(state):
            return False
        self._saved = {name: copy(each) for name, each in asdict(state).items() if name != "listed"}
        return True

    def _append(self, state: ProtectionState, saved: dict[str, Any], touched: set[str]) -> bool:
        put: dict[str, Any] = {"listed": touched & state.listed}
        drop = {"listed": list(touched - state.listed)}
        for name, old in saved.items():
            if (new := getattr(state, name)) == old:
                continue
            if isinstance(new, dict):
                put[name] = {key: each for key, each in new.items() if old.get(key) != each}
                drop[name] = list(old.keys() - new.keys())
            elif isinstance(new, set):
                put[name], drop[name] = new - old, list(old - new)
            else:
                put[name] = new
        encoded = {name: msgspec.Raw(wire.encode(each)) for name, each in put.items()}
        line = wire.encode(_Change(self._generation, encoded, drop)) + b"\n"
        if self._journal_bytes + len(line) > MAX_JOURNAL_BYTES:
            return False
        try:
            (self._folder.folder / SNAPSHOT).stat()  # a journal is of no use without it
            with open(self._folder.folder / JOURNAL, "ab", opener=_open_privately) as journal:
                if journal.tell() != self._journal_bytes:  # something else has changed it
                    return False
                journal.write(line)
                journal.flush()
                os.fsync(journal.fileno())
        except OSError:
            return False
        self._journal_bytes += len(line)
        return True

    def _write_snapshot(self, state: ProtectionState) -> bool:
        self._generation, self._journal_bytes = secrets.token_hex(8), 0
        if not self._folder.save(SNAPSHOT, Snapshot(**asdict(state), generation=self._generation)):
            return False
        self._folder.delete(JOURNAL)
        return True


def _replay(change: _Change, state: ProtectionState) -> None:
    put = {name: wire.decode(bytes(each), _TYPES[name]) for name, each in change.put.items()}
    for name, new in put.items():
        held, dropped = getattr(state, name), change.drop.get(name, [])
        if isinstance(held, dict):
            for key in dropped:
                held.pop(key, None)
            held.update(new)
        elif isinstance(held, set):
            held.difference_update(dropped)
            held.update(new)
        else:
            setattr(state, name, new)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
