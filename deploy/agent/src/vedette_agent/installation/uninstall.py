"""Takes the agent off the host."""

import shutil
from pathlib import Path

from vedette_agent.blocking.enforcers import nftables
from vedette_agent.installation import enrolment, system
from vedette_agent.installation.settings import Settings
from vedette_agent.installation.system import NAME, Failed
from vedette_agent.link.membership import IDENTITY_FILES
from vedette_agent.responses import cases, isolation


def uninstall(*, delete_quarantined: bool, delete_parsers: bool) -> str | None:
    """Returns what is left to do, if anything is."""
    parsers = [each for each in system.PARSERS.rglob("*") if each.is_file()]
    if parsers and not delete_parsers:
        raise Failed(
            f"Parsers of your own would be lost: {len(parsers)}, in {system.PARSERS}. Move them "
            "elsewhere, or give --delete-parsers."
        )
    settings, was_active = Settings(), system.is_started()
    system.stop()  # first, so that nothing is quarantined after the count
    held = list((settings.state / cases.FOLDER).glob("*.quarantined"))
    if held and not delete_quarantined:
        if was_active:
            system.run("systemctl", "start", NAME)
        raise Failed(
            f"Files in quarantine would be lost: {len(held)}, in {held[0].parent}. Restore them "
            "with `vedette-agent undo`, or give --delete-quarantined."
        )
    _delete_tables()  # an isolation could keep fleet's name from resolving
    left = enrolment.leave(settings)
    system.run("systemctl", "disable", NAME, check=False)
    erase(settings)
    system.delete(system.CONFIG, system.DROP_INS, system.UNIT, system.LINK)
    system.run("systemctl", "daemon-reload")
    system.run("systemctl", "reset-failed", NAME, check=False)
    system.delete(system.PREVIOUS, system.HOME)
    return left


def erase(settings: Settings) -> None:
    """Delete what a running agent makes. A folder that the owner chose may hold other files."""
    _delete_tables()
    system.delete(system.STATE, Path("/var/lib/private") / NAME)
    if settings.state != system.STATE:
        system.delete(*(settings.state / name for name in IDENTITY_FILES))


def _delete_tables() -> None:
    if shutil.which("nft"):
        present = system.run("nft", "list", "tables", check=False).splitlines()
        for table in (nftables.TABLE, isolation.TABLE):
            if f"table {table}" in present:
                system.run("nft", "delete", "table", *table.split())
