"""The agent's folder. Neither a damaged file nor a full disk stops the agent."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from vedette_agent import files
from vedette_agent.health import Health, cause
from vedette_schema import wire

T = TypeVar("T")


def claim(folder: Path) -> bool:
    """Lock the folder for as long as this process lasts, unless another agent has it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    for pause in (0, 0.2):  # `is_claimed` holds the lock for a moment
        time.sleep(pause)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    os.close(descriptor)
    return False


def is_claimed(folder: Path) -> bool:
    """Whether an agent is running in the folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


class State:
    def __init__(self, folder: Path, health: Health) -> None:
        self.folder = folder
        self.health = health

    def load(self, name: str, kind: type[T], remedy: str) -> T | None:
        """None if it is missing or damaged. `remedy` says what the agent does about damage."""
        try:
            return wire.decode((self.folder / name).read_bytes(), kind)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            self.note_damage(name, error, remedy)
            return None

    def note_damage(self, name: str, error: Exception, remedy: str) -> None:
        self.health.report(
            "state", f"read {name}", f"{name} was damaged ({cause(error)}). {remedy}"
        )

    def save(self, name: str, value: object) -> bool:
        try:
            files.replace(self.folder / name, wire.encode(value))
        except OSError as error:
            self.note_write(name, error)
            return False
        self.note_write(name, None)
        return True

    def note_write(self, name: str, error: Exception | None) -> None:
        if error is None:
            self.health.clear("state", f"write {name}")
        else:
            problem = f"Cannot write {name} ({cause(error)}), so it is kept in memory."
            self.health.report("state", f"write {name}", problem)

    def delete(self, *names: str) -> None:
        for name in names:
            with suppress(OSError):
                (self.folder / name).unlink()
