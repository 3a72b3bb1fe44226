"""Enrolling once, and keeping the key."""

import platform
import socket
import uuid
from pathlib import Path

from vedette_agent import VERSION, files
from vedette_client import ApiError
from vedette_client.fleet import Fleet
from vedette_schema.fleet import Registration
from vedette_schema.wire import Wire

_IDENTITY = "identity.json"
_ATTEMPT = "enrolment.json"


class Identity(Wire):
    id: str
    key: str


def saved(folder: Path) -> Identity | None:
    return files.load(folder / _IDENTITY, Identity)


def enrol(folder: Path, fleet: Fleet, hostname: str | None, tags: list[str]) -> Identity:
    # Saved first, so that a crash before the answer does not leave a second agent behind.
    attempt = files.load(folder / _ATTEMPT, str) or str(uuid.uuid4())
    files.save(folder / _ATTEMPT, attempt)
    host = Registration(
        hostname or socket.gethostname(), platform.system().lower(), VERSION, tags=tags
    )
    try:
        agent = fleet.register(host, idempotency_key=attempt)
        if agent.agent_key is None:
            raise ApiError(409, "conflict", "that enrolment was already used; start again")
    except ApiError as error:
        if error.status in (409, 422):
            forget(folder)
        raise
    identity = Identity(agent.id, agent.agent_key)
    files.save(folder / _IDENTITY, identity)
    (folder / _ATTEMPT).unlink()
    return identity


def forget(folder: Path) -> None:
    for name in (_ATTEMPT, _IDENTITY):
        (folder / name).unlink(missing_ok=True)
