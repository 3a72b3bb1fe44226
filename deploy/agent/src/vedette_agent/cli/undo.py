"""The command vedette-agent undo."""

import os
import time
from pathlib import Path

import click

from vedette_agent.cli import options
from vedette_agent.health import Health, cause
from vedette_agent.responses import actions, isolation
from vedette_agent.responses.cases import Case, Cases
from vedette_agent.responses.errors import Refused
from vedette_agent.state import State


@click.command()
@options.state
@click.argument("what", required=False)
def undo(state: Path, what: str | None) -> None:
    """Restore a quarantined file, or end an isolation.

    WHAT is an action's id, a file's path, or the word isolation. Without it, this lists what can
    be undone. It needs neither fleet nor a running agent.
    """
    try:
        next(state.iterdir(), None)
        cases = Cases(State(state, Health()))
        if what is None:
            lines = [_line(each) for each in _in_force(cases)]
            click.echo("\n".join(lines) or "Nothing is quarantined, and the host is not isolated.")
        else:
            click.echo(_undo(cases, what))
    except FileNotFoundError:
        raise click.ClickException(f"no agent has run in {state}. Is that its --state?") from None
    except PermissionError as error:
        raise click.ClickException(f"{cause(error)}. Try it with sudo.") from None
    except (Refused, OSError) as error:
        raise click.ClickException(cause(error)) from None


def _undo(cases: Cases, what: str) -> str:
    # Without a folder there is nothing to lock, and one made by root would be closed to the agent.
    if cases.folder.exists():
        with cases.locked():
            if named := [each for each in _in_force(cases) if _is_named(each, what)]:
                actions.undo(case := named[-1], cases)
                return f"Restored {_path(case)}." if case.file else "The isolation has ended."
            if what == "isolation":  # its record may be damaged, or have found no room on the disk
                for hold in cases.folder.glob("*.isolation"):
                    hold.unlink()
    if what != "isolation":
        raise Refused(f"{what} is not in force. `vedette-agent undo` lists what is.")
    isolation.release()
    return "The host is not isolated."


def _in_force(cases: Cases) -> list[Case]:
    held = (each for each in cases.at("acting", "active") if cases.hold(each).exists())
    return [each for each in held if each.ends is None or each.ends > time.time()]


def _is_named(case: Case, what: str) -> bool:
    if not case.file:
        return what in (case.id, "isolation")
    return what == case.id or str(case.file.path) in (what, os.path.realpath(what))


def _line(case: Case) -> str:
    end = case.report and case.report.ends_at
    until = f" until {end.astimezone():%Y-%m-%d %H:%M}" if end else ""
    return f"{case.id}  {f'quarantine of {_path(case)}' if case.file else 'isolation'}{until}"


def _path(case: Case) -> str:
    """An attacker chose it, so it must not control the terminal."""
    return "".join(each if each.isprintable() else "?" for each in case.details["path"])
