"""The folder that takes mail while no server is set. A mail is deleted when its token ends."""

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

# Only files with such names are touched, as the folder may hold others. A crash leaves a `.draft`.
_OUR_NAME = re.compile(r"\d{8}T\d{12}-[0-9a-f]{8}\.(eml|draft)")
_TOKEN = re.compile(rb"^((?:rst|inv|ver|rec)_[\w-]+)\r?$", re.MULTILINE)


def write(message: EmailMessage, folder: Path, now: Timestamp) -> None:
    """Write a file that only the owner can read. It is named `.eml` only once it is complete."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = folder / f"{now:%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}.draft"
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(message.as_bytes())
    draft.rename(draft.with_suffix(".eml"))


class MailFolderCleaner:
    """Deletes mails whose token has ended. Every worker runs it, as replicas' folders differ."""

    def __init__(self, db: Database, folder: Path) -> None:
        self._db = db
        self._folder = folder
        # The hash of each mail's token, by file name. None for a mail with no token.
        self._digests: dict[str, str | None] = {}

    async def remove_ended(self) -> None:
        # Read the files before the database. A token is committed before it is mailed, so in this
        # order a new mail is never mistaken for one whose token has ended.
        self._digests = await asyncio.to_thread(self._scan)
        held = {name: digest for name, digest in self._digests.items() if digest}
        if not held:
            return
        live = await store.live_tokens(self._db, list(held.values()), self._db.clock.now())
        if ended := [name for name, digest in held.items() if digest not in live]:
            await asyncio.to_thread(self._remove, ended)

    def _scan(self) -> dict[str, str | None]:
        """Hash the token of each mail. Files seen in the last scan are not read again."""
        found, known = {}, self._digests
        for file in self._folder.glob("*"):
            if _OUR_NAME.fullmatch(name := file.name):
                with suppress(FileNotFoundError):  # another worker has just deleted it
                    found[name] = known[name] if name in known else _digest(file.read_bytes())
        return found

    def _remove(self, names: list[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def _digest(raw: bytes) -> str | None:
    text = email.message_from_bytes(raw, policy=email.policy.default).get_payload(decode=True)
    token = _TOKEN.search(text) if isinstance(text, bytes) else None
    return tokens.digest(token[1].decode()) if token else None
