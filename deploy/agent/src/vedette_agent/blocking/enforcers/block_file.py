"""A file of blocked addresses, for other programs to read."""

from bisect import bisect_left
from contextlib import suppress
from pathlib import Path

from vedette_agent import files

# Each edit moves the rest of the text, so past this many it is quicker to sort afresh.
MAX_EDITS = 500


class BlockFile:
    drops_packets = False

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._content = bytearray()  # sorted lines

    def apply(self, blocked: set[str], changed: set[str] | None = None) -> None:
        if changed is None or len(changed) > MAX_EDITS:
            self._content = bytearray("\n".join([*sorted(blocked), ""]).encode())
        else:
            for value in changed:
                line = f"{value}\n".encode()
                start = bisect_left(range(len(self._content)), line, key=self._line_around)
                if value in blocked:
                    self._content[start:start] = line
                else:
                    del self._content[start : start + len(line)]
        files.replace(self._path, self._content, 0o644)

    def is_intact(self) -> bool:
        return self._path.exists()

    def read(self) -> set[str]:
        return set(self._path.read_text(errors="replace").split())

    def remove(self) -> None:
        """Emptied and not deleted, so that its readers let go too. That needs no room on a disk."""
        with suppress(FileNotFoundError):
            self._path.write_bytes(b"")

    def _line_around(self, offset: int) -> bytes:
        text = self._content
        return bytes(text[text.rfind(b"\n", 0, offset) + 1 : text.find(b"\n", offset) + 1])
