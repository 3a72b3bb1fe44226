"""A file of blocked addresses, for other programs to read."""

from contextlib import suppress
from pathlib import Path

from vedette_agent import files


class BlockFile:
    drops_packets = False

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path

    def apply(self, blocked: set[str]) -> None:
        content = "".join(f"{value}\n" for value in sorted(blocked)).encode()
        files.replace(self._path, content, 0o644)

    def is_intact(self) -> bool:
        return self._path.exists()

    def read(self) -> set[str]:
        return set(self._path.read_text(errors="replace").split())

    def remove(self) -> None:
        """Emptied and not deleted, so that its readers let go too. That needs no room on a disk."""
        with suppress(FileNotFoundError):
            self._path.write_bytes(b"")
