"""Puts the staged agent in place of any other. If it does not work, every step is taken back."""

import hashlib
import os
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from vedette_agent import overview
from vedette_agent.installation import enrolment, system, uninstall
from vedette_agent.installation.settings import Settings
from vedette_agent.installation.system import NAME, Failed
from vedette_agent.link.membership import IDENTITY_FILES
from vedette_schema import wire
from vedette_schema.installers import Invitation

_START_SECONDS, _POLICY_SECONDS = 90, 6
# The unit as it was copied by hand, before there was an installer.
_UNCHANGED = "c166ae5eb22282c3d3da08e07055a464ad5cb74d5f1d51f2fc5fefc2047d18e3"
_UNIT = (Path(__file__).parent / system.UNIT.name).read_bytes()
_PRIVILEGES = (Path(__file__).parent / system.PRIVILEGES.name).read_bytes()


def install(settings: Settings, invitation: Invitation, *, privileged: bool) -> list[str]:
    """Returns the installer's tags that the host lacks, since only enrolling gives tags."""
    if settings.uses_nftables and not shutil.which("nft"):
        raise Failed(
            "The agent blocks with nftables, which this host lacks. Install it, as with "
            "`apt install nftables`, or give --no-nftables to report without blocking."
        )
    with ExitStack() as undo:
        if system.is_started():
            undo.callback(system.run, "systemctl", "start", NAME)
        undo.callback(system.run, "systemctl", "daemon-reload")
        if settings.is_new and not settings.state.exists():
            undo.callback(uninstall.erase, settings)
        _configure(settings, invitation, privileged, undo)
        enrolled = enrolment.present(settings)
        if enrolled and enrolled.org_id != invitation.org_id:
            raise Failed(
                f"This host belongs to the organisation {enrolled.org_id}, and the installer to "
                f"{invitation.org_id}. To move it, first run `vedette-agent uninstall`."
            )
        system.stop()
        if not enrolled:
            for name in IDENTITY_FILES:
                _remember(settings.state / name, undo)
            enrolment.enrol(settings, invitation)
            undo.callback(enrolment.leave, settings)
        _swap(undo)
        undo.callback(system.stop)
        _start(settings)
        system.run("systemctl", "enable", NAME)
        undo.pop_all()
    system.delete(system.PREVIOUS, system.LINK)
    system.LINK.parent.mkdir(parents=True, exist_ok=True)
    system.LINK.symlink_to(system.COMMAND)
    return [tag for tag in invitation.tags if tag not in enrolled.tags] if enrolled else []


def has_own_unit() -> bool:
    """Whether the owner wrote or changed the unit, which then stays."""
    held = system.UNIT.read_bytes() if system.UNIT.exists() else _UNIT
    is_ours = held.startswith(_UNIT.partition(b"\n")[0])
    return not is_ours and hashlib.sha256(held).hexdigest() != _UNCHANGED


def _configure(
    settings: Settings, invitation: Invitation, privileged: bool, undo: ExitStack
) -> None:
    settings.set("VEDETTE_FLEET_URL", invitation.url)
    settings.set("VEDETTE_CA_FILE", str(system.AUTHORITY) if invitation.authority else None)
    files = {system.ENV: settings.encode()}
    if invitation.authority:
        files[system.AUTHORITY] = invitation.authority.encode()
    if not has_own_unit():
        files[system.UNIT] = _UNIT
    if privileged:
        files[system.PRIVILEGES] = _PRIVILEGES
    for path, content in files.items():
        _remember(path, undo)
        _write(path, content, 0o600 if path == system.ENV else 0o644)


def _remember(path: Path, undo: ExitStack) -> None:
    if path.exists():
        undo.callback(_write, path, path.read_bytes(), path.stat().st_mode)
    else:
        undo.callback(system.delete, path if path.parent.exists() else path.parent)


def _write(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _swap(undo: ExitStack) -> None:
    if system.HOME.exists():
        system.delete(system.PREVIOUS)
        system.HOME.rename(system.PREVIOUS)
        undo.callback(system.PREVIOUS.rename, system.HOME)
    system.STAGED.rename(system.HOME)
    undo.callback(system.HOME.rename, system.STAGED)


def _start(settings: Settings) -> None:
    status = settings.state / overview.FILE
    status.unlink(missing_ok=True)
    system.run("systemctl", "daemon-reload")
    system.run("systemctl", "reset-failed", NAME, check=False)
    system.run("systemctl", "start", NAME)
    problems, deadline = [], time.monotonic() + _START_SECONDS
    policy_due = None
    while system.is_active() and time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            seen = wire.decode(status.read_bytes(), overview.Overview)
            if seen.last_contact and (seen.enforcing or not settings.uses_nftables):
                # The policy comes a moment after the first contact, if there is one.
                policy_due = policy_due or time.monotonic() + _POLICY_SECONDS
                if seen.policy_version or time.monotonic() > policy_due:
                    return
            problems = seen.problems
        time.sleep(0.25)
    log = system.run("journalctl", "--unit", NAME, "--lines=10", "--output=cat", check=False)
    headline = "The agent did not start working, so this host is left as it was."
    raise Failed("\n".join([headline, *problems, log]))
