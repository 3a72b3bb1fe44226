"""A backup of a folder: one zip with the database, the secrets that open it, and the authority."""

import os
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec

from vedette_local import programs
from vedette_local.child import stop_leftovers
from vedette_local.cluster import Cluster, major_version, running_port
from vedette_local.database import DATABASE, SUPERUSER, Server
from vedette_local.errors import InUse, LocalError
from vedette_local.files import write_private
from vedette_local.folder import Folder
from vedette_local.ports import listen
from vedette_local.saved_secrets import secrets_for
from vedette_local.topology import LOOPBACK

_DUMP, _MANIFEST = "database.dump", "backup.json"
_DRAFT = f"{DATABASE}_restoring"


class Manifest(msgspec.Struct):
    secret_key: str
    admin_password: str
    token: str | None
    tls: dict[str, str]  # agents trust this authority, so a new one would cut them off
    known_keys: list[str] = []


def back_up(folder: Folder, target: Path) -> None:
    """One snapshot of all three services, whether they run or not."""
    if target.exists() and target.stat().st_size and not _is_backup(target):
        raise LocalError(f"{target} is not an earlier backup, so it is left. Name another file.")
    if major_version(folder.postgres) is None:
        raise LocalError(f"{folder.path} holds no Vedette. Name the folder with --dir.")
    saved = secrets_for(folder)
    tls = {file.name: file.read_text() for file in folder.tls.glob("*")}
    manifest = Manifest(saved.secret_key, saved.admin_password, saved.token, tls, saved.known_keys)
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=target.parent)))
        try:
            stack.enter_context(folder.claimed())
        except InUse:
            server = Server(LOOPBACK, running_port(folder.postgres), saved.postgres)
        else:
            server = stack.enter_context(_started(folder))
        _run(folder, server, "pg_dump", DATABASE, "--format=custom", f"--file={work / _DUMP}")
        draft = work / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            with ZipFile(file, "w") as archive:
                archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
                archive.write(work / _DUMP, _DUMP)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def _is_backup(file: Path) -> bool:
    with suppress(BadZipFile), ZipFile(file) as archive:
        return _MANIFEST in archive.namelist()
    return False


def restore(folder: Folder, source: Path, *, replace: bool) -> None:
    """Load a backup. The folder's old data is dropped only once all of it has loaded."""
    with folder.claimed(), tempfile.TemporaryDirectory(dir=folder.path) as work:
        manifest = _unpack(source, Path(work))
        held_data = major_version(folder.postgres) is not None
        if held_data and not replace:
            raise LocalError(f"{folder.path} holds data. Pass --replace to lose it for the backup.")
        try:
            _load(folder, Path(work) / _DUMP)
        except LocalError as error:
            if held_data:
                advice = f"If {folder.path} is damaged, move it aside and restore again."
                raise LocalError(f"{error}\n{advice}") from error
            shutil.rmtree(folder.postgres, ignore_errors=True)
            raise
        saved = secrets_for(folder)
        saved.secret_key, saved.token = manifest.secret_key, manifest.token
        saved.admin_password, saved.known_keys = manifest.admin_password, manifest.known_keys
        saved.save(folder)
        for name, text in manifest.tls.items():
            folder.tls.mkdir(mode=0o700, exist_ok=True)
            write_private(folder.tls / Path(name).name, text)
        # NATS's streams would hold events that the restored database does not have.
        shutil.rmtree(folder.nats, ignore_errors=True)


def _load(folder: Folder, dump: Path) -> None:
    with _started(folder) as server:
        server.create_roles()
        server.drop_database(_DRAFT)
        server.create_empty_database(_DRAFT)
        _run(folder, server, "pg_restore", _DRAFT, "--single-transaction", str(dump))
        server.drop_database(DATABASE)
        server.rename_database(_DRAFT, DATABASE)


def _unpack(source: Path, work: Path) -> Manifest:
    try:
        with ZipFile(source) as archive:
            archive.extract(_DUMP, work)
            return msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
    except (BadZipFile, EOFError, KeyError, msgspec.DecodeError, zlib.error) as error:
        raise LocalError(
            f"{source} is damaged, or is not from vedette backup ({error}). Nothing was changed."
        ) from None


@contextmanager
def _started(folder: Folder) -> Iterator[Server]:
    """Run only PostgreSQL, in a folder that the caller has claimed."""
    stop_leftovers(folder.logs)
    with listen(LOOPBACK, 0) as probe:
        server = Server(LOOPBACK, probe.getsockname()[1], secrets_for(folder).postgres)
    cluster = Cluster(_postgres(folder), folder.postgres, folder.logs, server)
    try:
        cluster.start()
        yield server
    finally:
        cluster.child.stop()


def _postgres(folder: Folder) -> Path:
    return programs.locate([programs.postgres_for(major_version(folder.postgres))], folder.logs)[0]


def _run(folder: Folder, server: Server, program: str, database: str, *arguments: str) -> None:
    address = [f"--host={server.host}", f"--port={server.port}", f"--username={SUPERUSER}"]
    done = subprocess.run(
        [_postgres(folder).with_name(program), *address, f"--dbname={database}", *arguments],
        env=os.environ | {"PGPASSWORD": server.passwords[SUPERUSER]},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise LocalError(f"{program} failed, and nothing was changed: {done.stderr.strip()}")
