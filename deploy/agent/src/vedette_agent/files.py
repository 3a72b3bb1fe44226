"""Files that a crash or a reader never finds half written."""

import os
import tempfile
from pathlib import Path
from typing import TypeVar

from vedette_schema import wire

T = TypeVar("T")


def replace(path: Path, content: bytes, mode: int = 0o600) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, value: object) -> None:
    replace(path, wire.encode(value))


def load(path: Path, kind: type[T]) -> T | None:
    return wire.decode(path.read_bytes(), kind) if path.exists() else None
