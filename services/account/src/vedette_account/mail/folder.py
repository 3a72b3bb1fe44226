"""The folder that takes mail while no server is set. A mail stays only while its token works."""

import asyncio
import email.policy
import os
import re
import secrets
from contextlib import suppress
from email.message import EmailMessage
from pathlib import Path

from vedette_account.mail import store
from vedette_runtime.access import tokens
from vedette_runtime.db.pool import Database
from vedette_schema.wire import Timestamp

# A draft is what a crash leaves. The folder may hold others' files too.
_OUR_NAME = re.compile(r"\d{8}T\d{12}-[0-9a-f]{8}\.(eml|draft)")
_TOKEN = re.compile(rb"^((?:rst|inv)_[\w-]+)\r?$", re.MULTILINE)


def write(message: EmailMessage, folder: Path, now: Timestamp) -> None:
    """Private, and whole before it gets its name."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = folder / f"{now:%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}.draft"
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(message.as_bytes())
    draft.rename(draft.with_suffix(".eml"))


class MailFolderCleaner:
    """Runs in every worker, because each replica may have a folder of its own."""

    def __init__(self, db: Database, folder: Path) -> None:
        self._db = db
        self._folder = folder
        self._digests: dict[str, str | None] = {}  # by file name; None for a notice

    async def remove_ended(self) -> None:
        # The files first: a token is committed before it is mailed, so none looks ended too soon.
        self._digests = await asyncio.to_thread(self._scan)
        held = {name: digest for name, digest in self._digests.items() if digest}
        if not held:
            return
        live = await store.live_tokens(self._db, list(held.values()), self._db.clock.now())
        if ended := [name for name, digest in held.items() if digest not in live]:
            await asyncio.to_thread(self._remove, ended)

    def _scan(self) -> dict[str, str | None]:
        """Each file is read once."""
        found, known = {}, self._digests
        for file in self._folder.glob("*"):
            if _OUR_NAME.fullmatch(name := file.name):
                with suppress(FileNotFoundError):  # another worker was quicker
                    found[name] = known[name] if name in known else _digest(file.read_bytes())
        return found

    def _remove(self, names: list[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def _digest(raw: bytes) -> str | None:
    text = email.message_from_bytes(raw, policy=email.policy.default).get_payload(decode=True)
    token = _TOKEN.search(text) if isinstance(text, bytes) else None
    return tokens.digest(token[1].decode()) if token else None
