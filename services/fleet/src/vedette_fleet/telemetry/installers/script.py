"""Writes an installer's script."""

from importlib.resources import files

from vedette_schema import wire
from vedette_schema.installers import Invitation


def render(invitation: Invitation) -> str:
    """The invitation is one line of JSON in a quoted here-document, so no shell reads it."""
    here = files(__package__)
    script = (here / "install.sh").read_text()
    script = script.replace("@BOOTSTRAP@\n", (here / "bootstrap.py").read_text())
    return script.replace("@INVITATION@", wire.encode(invitation).decode())
