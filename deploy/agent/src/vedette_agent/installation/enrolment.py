"""Joins and leaves fleet for an agent that is not running, so that it never needs the token."""

import socket

from vedette_agent import host
from vedette_agent.health import Health
from vedette_agent.installation.settings import Settings
from vedette_agent.installation.system import Failed
from vedette_agent.link.membership import REMOVED, Membership, saved_identity
from vedette_agent.state import State
from vedette_client import ApiError, Vedette
from vedette_client.fleet import Fleet
from vedette_schema.installers import Enrolment, Invitation


def present(settings: Settings) -> Enrolment | None:
    """None if the host lacks an identity that fleet knows."""
    removed = "A person removed this host from fleet. To add it again, first uninstall the agent."
    if (settings.state / REMOVED).exists():
        raise Failed(removed)
    if not (identity := saved_identity(State(settings.state, Health()))):
        return None
    try:
        return _connect(settings, identity.key).enrolment(identity.id)
    except ApiError as error:
        if error.code == "agent_removed":
            raise Failed(removed) from None
        if error.status not in (401, 404):
            raise
    return None


def enrol(settings: Settings, invitation: Invitation) -> None:
    settings.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    state = State(settings.state, Health())
    name = settings.get("VEDETTE_AGENT_HOSTNAME") or socket.gethostname()
    Membership(state, lambda key: _connect(settings, key), invitation.token, name, []).enrol()


def leave(settings: Settings) -> str | None:
    """Returns what is left to do, if fleet could not be told."""
    identity = saved_identity(State(settings.state, Health()))
    # A copy of a machine holds the original's identity until it has run.
    if not identity or identity.machine not in (None, host.machine()):
        return None
    try:
        _connect(settings, identity.key).leave(identity.id)
    except ApiError as error:
        if error.status != 401:
            return f"Fleet was not told ({error}). Run `vedette agents remove {identity.id}`."
    return None


def _connect(settings: Settings, token: str) -> Fleet:
    url, authority = settings.get("VEDETTE_FLEET_URL"), settings.get("VEDETTE_CA_FILE")
    return Vedette(fleet_url=url, token=token, ca_file=authority or None, attempts=3).fleet
