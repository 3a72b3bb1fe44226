"""The agent's identity on fleet: getting one, keeping it, and giving it up."""

import logging
import platform
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from vedette_agent import VERSION, host
from vedette_agent.state import State
from vedette_client import ApiError
from vedette_client.fleet import Fleet
from vedette_schema.fleet import Registered, Registration
from vedette_schema.wire import Count, Wire

REMOVED = "removed"
_IDENTITY = "identity.json"
_COPY = "identity.copy.json"
_ATTEMPT = "enrolment.json"
IDENTITY_FILES = (_IDENTITY, _COPY)

log = logging.getLogger(__name__)
_Word = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,255}\Z")]


class Identity(Wire):
    """`run` and `instance` are new at each start, which is how fleet notices a copy."""

    id: _Word
    key: _Word
    machine: str | None = None
    run: Count = 0
    instance: _Word | None = None


class Link(NamedTuple):
    identity: Identity
    fleet: Fleet


def saved_identity(state: State) -> Identity | None:
    # Whoever deletes the identity wants a new one, so the copy stands in only for damage.
    if not (state.folder / _IDENTITY).exists():
        return None
    identity = state.load(_IDENTITY, Identity, "The agent turns to its copy.")
    return identity or state.load(_COPY, Identity, "The agent enrols again.")


class Membership:
    """One thread changes `link`, and any may read it."""

    def __init__(
        self,
        state: State,
        connect: Callable[[str], Fleet],
        token: str | None,
        hostname: str,
        tags: list[str],
    ) -> None:
        self.hostname = hostname
        self.link: Link | None = None
        self._state = state
        self._connect = connect
        self._token = token
        self._form = Registration(hostname, platform.system().lower(), VERSION, tags=tags)
        self._attempt = state.load(_ATTEMPT, _Word, "Enrolment starts again.")
        self._is_saved = True
        if saved := saved_identity(state):
            machine = saved.machine or host.machine()
            started = replace(saved, machine=machine, run=saved.run + 1, instance=uuid.uuid4().hex)
            # An unsaved run number would repeat at the next start, and look like a clone's.
            self._is_saved = self._save(started)
            self._use(started if self._is_saved else replace(saved, instance=None))

    @property
    def is_new(self) -> bool:
        return self.link is None and not (self._state.folder / _IDENTITY).exists()

    @property
    def is_copy(self) -> bool:
        """Whether the identity was made on another machine."""
        here, made_on = host.machine(), self.link and self.link.identity.machine
        return bool(here and made_on and here != made_on)

    def enrol(self) -> Link:
        if not self._token:
            raise ApiError.not_configured(
                "to enrol, run an installer, or set VEDETTE_TOKEN to a key of the role enroller"
            )
        return self._obtain(self._connect(self._token).register)

    def split(self, shared: Link) -> Link:
        return self._obtain(partial(shared.fleet.split, shared.identity.id))

    def save_if_needed(self) -> None:
        """Try again to save an identity that the disk had no room for."""
        if self.link and not self._is_saved:
            self._is_saved = self._save(self.link.identity)

    def leave(self) -> None:
        """Record the removal by renaming, which works on a full disk.

        If even that fails, fleet tells the agent of its removal again at the next start.
        """
        with suppress(OSError):
            (self._state.folder / _IDENTITY).replace(self._state.folder / REMOVED)
            (self._state.folder / REMOVED).write_text("Delete this file to let the agent enrol.\n")
        self._state.delete(_COPY, _ATTEMPT)

    def _obtain(self, register: Callable[..., Registered]) -> Link:
        # Saved first, so that a crash before the answer does not leave a second agent behind.
        self._attempt = self._attempt or str(uuid.uuid4())
        self._state.save(_ATTEMPT, self._attempt)
        try:
            agent = register(self._form, idempotency_key=self._attempt)
            if agent.agent_key is None:
                raise ApiError(409, "conflict", "that enrolment was already used; start again")
        except ApiError as error:
            if error.status in (409, 422):
                self._end_attempt()
            raise
        identity = Identity(agent.id, agent.agent_key, host.machine(), 1, uuid.uuid4().hex)
        self._is_saved = self._save(identity)
        self._end_attempt()
        return self._use(identity)

    def _end_attempt(self) -> None:
        self._attempt = None
        self._state.delete(_ATTEMPT)
        self._state.note_write(_ATTEMPT, None)

    def _save(self, identity: Identity) -> bool:
        return self._state.save(_COPY, identity) and self._state.save(_IDENTITY, identity)

    def _use(self, identity: Identity) -> Link:
        log.info("Running as %s", identity.id)
        self.link = Link(identity, self._connect(identity.key))
        return self.link
