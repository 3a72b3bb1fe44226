"""Taking a file away, and putting it back.

Whoever owns the file's folder may change it at any moment. So no link is followed, the work is
done through descriptors, and the file itself, which may have other names, is never altered.
"""

import errno
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from vedette_agent.findings import SeenFile
from vedette_agent.responses import packages
from vedette_agent.responses.errors import Refused
from vedette_agent.responses.processes import is_sshd
from vedette_schema.wire import Wire

MAX_BYTES = 1 << 30
_CHANGED = "The file has changed since it was seen."


class File(Wire):
    """All that restoring needs. Names are bytes, since they need not be UTF-8."""

    raw_path: bytes
    sha256: str
    size: int
    owner: tuple[int, int]
    mode: int
    times: tuple[int, int]
    links: int
    attributes: list[tuple[bytes, bytes]]

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.raw_path))


def identify(seen: SeenFile, state: Path) -> File:
    """The file, if it is still as it was seen and may be quarantined."""
    path = Path(seen.path)
    with _refusing(), _folder_of(path) as folder, _opened(folder, path.name) as source:
        facts = os.fstat(source.fileno())
        if facts.st_size > MAX_BYTES:
            raise Refused("The file is larger than 1 GiB.")
        if _digest(source, facts.st_size) != seen.sha256:
            raise Refused(_CHANGED)
        if is_sshd(seen.path, facts.st_uid) or any(map(path.is_relative_to, _own_folders(state))):
            raise Refused("sshd and the agent's own files are never quarantined.")
        packages.check(seen.path, partial(_digest, source, facts.st_size))
        return File(
            os.fsencode(path),
            seen.sha256,
            facts.st_size,
            (facts.st_uid, facts.st_gid),
            stat.S_IMODE(facts.st_mode),
            (facts.st_atime_ns, facts.st_mtime_ns),
            facts.st_nlink,
            _attributes(source.fileno()),
        )


def take(file: File, kept: Path) -> None:
    """The copy is safely on disk before the original goes. After a crash, call it again."""
    is_resumed = kept.exists()
    try:
        with _refusing(), _folder_of(file.path) as folder:
            if not is_resumed:
                with _opened(folder, file.path.name) as source:
                    _keep(source, file, kept)
            _remove(folder, file, _spare_name(kept))
    except (OSError, Refused):
        # The copy stays if it may be the only one: the original may have gone before a crash.
        is_needed = not _is_in_place(file) and (is_resumed or not os.path.lexists(file.path))
        if not (is_needed and kept.exists()):
            kept.unlink(missing_ok=True)
            raise


def restore(file: File, kept: Path) -> None:
    """The copy is deleted only when the file is back. Nothing is overwritten."""
    draft = _spare_name(kept)
    try:
        with _folder_of(file.path) as folder, kept.open("rb") as source:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
            if not _is_back(folder, file):
                with _drafted(folder, draft) as target:
                    _copy(source, file, target)
                    _set_metadata(target.fileno(), file)
                    _link(folder, draft, file.path.name)
            os.fsync(folder)
    except FileExistsError:
        raise Refused("Another file is at that path. Move it away first.") from None
    except (FileNotFoundError, NotADirectoryError):
        raise Refused("The file's folder is gone, or is now a link. Make it again.") from None
    kept.unlink()


def _keep(source: BinaryIO, file: File, kept: Path) -> None:
    folder, draft = os.open(kept.parent, os.O_RDONLY), f"{kept.name}.draft"
    try:
        with _drafted(folder, draft) as target:
            _copy(source, file, target)
            os.rename(draft, kept.name, src_dir_fd=folder, dst_dir_fd=folder)
        os.fsync(folder)
    finally:
        os.close(folder)


def _remove(folder: int, file: File, aside: str) -> None:
    """Move the name aside and then check it, so that a file swapped in is not the one deleted."""
    name = file.path.name
    if not os.access(aside, os.F_OK, dir_fd=folder, follow_symlinks=False):
        os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
    if _has_content(folder, aside, file):
        os.unlink(aside, dir_fd=folder)
        return
    try:
        _link(folder, aside, name)
    except OSError:
        raise Refused(f"{_CHANGED} What took its place is now named {aside}.") from None
    os.unlink(aside, dir_fd=folder)
    raise Refused(_CHANGED)


def _link(folder: int, old: str, new: str) -> None:
    """Unlike renaming, this fails if the new name is taken."""
    os.link(old, new, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)


def _is_in_place(file: File) -> bool:
    with suppress(OSError), _folder_of(file.path) as folder:
        return _has_content(folder, file.path.name, file)
    return False


def _is_back(folder: int, file: File) -> bool:
    """As it is after a crash at the end of restoring."""
    if not _has_content(folder, file.path.name, file):
        return False
    facts = os.stat(file.path.name, dir_fd=folder, follow_symlinks=False)
    return ((facts.st_uid, facts.st_gid), stat.S_IMODE(facts.st_mode)) == (file.owner, file.mode)


def _has_content(folder: int, name: str, file: File) -> bool:
    with suppress(OSError, Refused), _opened(folder, name) as source:
        return _digest(source, file.size) == file.sha256
    return False


def _set_metadata(descriptor: int, file: File) -> None:
    # The owner comes first, since changing it clears the set-user-id bit and capabilities.
    os.fchown(descriptor, *file.owner)
    for name, value in file.attributes:
        with suppress(OSError):
            os.setxattr(descriptor, name, value)
    os.fchmod(descriptor, file.mode)
    os.utime(descriptor, ns=file.times)
    os.fsync(descriptor)


def _attributes(descriptor: int) -> list[tuple[bytes, bytes]]:
    """Access control lists and security labels are among them."""
    with suppress(OSError):
        names = map(os.fsencode, os.listxattr(descriptor))
        return [(name, os.getxattr(descriptor, name)) for name in names]
    return []


def _copy(source: BinaryIO, file: File, target: BinaryIO) -> None:
    digest = hashlib.sha256()
    for chunk in _chunks(source, file.size):
        digest.update(chunk)
        target.write(chunk)
    if digest.hexdigest() != file.sha256:
        raise Refused(_CHANGED)
    target.flush()
    os.fsync(target.fileno())


def _digest(source: BinaryIO, size: int, algorithm: str = "sha256") -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in _chunks(source, size):
        digest.update(chunk)
    return digest.hexdigest()


def _chunks(source: BinaryIO, size: int) -> Iterator[bytes]:
    """Stops just past `size`: enough to show that a file has grown, however fast it does."""
    source.seek(0)
    while source.tell() <= size and (chunk := source.read(1 << 18)):
        yield chunk


def _spare_name(kept: Path) -> str:
    return f".vedette-{kept.stem}"


def _own_folders(state: Path) -> list[Path]:
    environment = [Path(sys.prefix)] if sys.prefix != sys.base_prefix else []
    own = [state, Path(__file__).parents[1], Path(sys.executable), *environment]
    return [each.resolve() for each in own]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Refused("The file is gone.") from None
    except NotADirectoryError:
        raise Refused(
            "A folder in the file's path has been replaced by a link or a file."
        ) from None


@contextmanager
def _folder_of(path: Path) -> Iterator[int]:
    if not path.is_absolute() or ".." in path.parts:
        raise OSError(errno.EINVAL, "The path is not absolute and plain")
    folder = os.open("/", os.O_RDONLY)
    try:
        for name in path.parent.parts[1:]:
            kind = os.O_RDONLY if name == path.parent.name else os.O_PATH  # the last is synced
            inner = os.open(name, kind | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder
    finally:
        os.close(folder)


@contextmanager
def _opened(folder: int, name: str) -> Iterator[BinaryIO]:
    """Looks before it opens, since opening a device or a pipe has effects."""
    handle = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    try:
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise Refused("A link or a special file has taken the file's place.")
        with open(f"/proc/self/fd/{handle}", "rb", opener=_open_quietly) as source:
            yield source
    finally:
        os.close(handle)


def _open_quietly(path: str, flags: int) -> int:
    """Without waiting for a lease, and if permitted without changing the time of access."""
    with suppress(PermissionError):
        return os.open(path, flags | os.O_NONBLOCK | os.O_NOATIME)
    return os.open(path, flags | os.O_NONBLOCK)


@contextmanager
def _drafted(folder: int, name: str) -> Iterator[BinaryIO]:
    """A new file that nobody can execute. Its name is gone afterwards."""
    with open(name, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as target:
        try:
            yield target
        finally:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
