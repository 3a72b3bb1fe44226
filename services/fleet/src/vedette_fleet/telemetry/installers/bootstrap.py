"""Runs on the host, with Python's own library alone: fetches the agent, which then sets itself up.

The agent is unpacked beside any that is running, which is untouched until this one has loaded.
"""

import base64
import fcntl
import hashlib
import json
import os
import platform
import shutil
import signal
import ssl
import subprocess
import sys
import sysconfig
import tempfile
import venv
from http.client import HTTPException
from pathlib import Path
from typing import IO, Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen
from zipfile import BadZipFile, ZipFile

HOME, STAGED = Path("/opt/vedette-agent"), Path("/opt/vedette-agent.new")
MAIN = "from vedette_agent.cli import main; main(prog_name='vedette-agent')"
# Importing also writes the bytecode, which the agent has no right to do later.
CHECK = "import cel_expr_python.cel, sigma.backends.sqlite, vedette_agent.cli, yara_x"


def download(invitation: dict[str, Any], file: IO[bytes]) -> None:
    libc, version = platform.libc_ver()
    if libc != "glibc":
        sys.exit("Error: the agent needs a Linux with glibc.")
    python = sysconfig.get_python_version()
    query = urlencode({"python": python, "machine": platform.machine(), "glibc": version})
    request = Request(f"{invitation['url']}/api/installer/wheels?{query}")
    request.add_unredirected_header("Authorization", f"Bearer {invitation['token']}")
    trust = ssl.create_default_context(cadata=invitation["authority"])
    digest = hashlib.sha256()
    with urlopen(request, context=trust, timeout=120) as answer:
        while chunk := answer.read(1 << 20):
            digest.update(chunk)
            file.write(chunk)
    if answer.headers["Repr-Digest"] != f"sha-256=:{base64.b64encode(digest.digest()).decode()}:":
        sys.exit("Error: the download was cut short or damaged. Nothing has changed; try again.")


def unpack(file: IO[bytes]) -> None:
    venv.create(STAGED, clear=True, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(STAGED)})
    with ZipFile(file) as wheels:
        for name in wheels.namelist():
            with tempfile.TemporaryFile(dir=STAGED) as wheel:
                shutil.copyfileobj(wheels.open(name), wheel)
                ZipFile(wheel).extractall(packages)
    launcher = STAGED / "bin/vedette-agent"
    launcher.write_text(f"#!{HOME}/bin/python -I\n{MAIN}\n")
    launcher.chmod(0o755)
    if subprocess.call([STAGED / "bin/python", "-Ic", CHECK]):
        sys.exit("Error: the new agent does not load on this host. Nothing has changed.")


def install(text: bytes, arguments: list[str]) -> int:
    invitation = json.loads(text)
    verb = "uninstall" if "--uninstall" in arguments else "install"
    command = ["-Ic", MAIN, verb, *(each for each in arguments if each != "--uninstall")]
    # An agent that can remove itself does so even when fleet is away or the token has expired.
    if verb == "uninstall" and any(HOME.glob("lib/*/site-packages/vedette_agent/installation")):
        return subprocess.call([HOME / "bin/python", *command])
    print(f"Fetching the agent from {invitation['url']}", flush=True)
    with tempfile.TemporaryFile(dir=HOME.parent) as file:
        download(invitation, file)
        unpack(file)
    # The agent takes its steps back when it is interrupted, and must be left time to.
    for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: None)
    return subprocess.run([STAGED / "bin/python", *command], input=text).returncode


def explain(error: HTTPError) -> str:
    if error.code == 401:
        return (
            "this installer has expired or was revoked. `vedette agents installer` makes another."
        )
    try:
        return str(json.load(error)["error"])
    except (ValueError, KeyError):
        return f"fleet answered {error.code} {error.reason}."


def main() -> None:
    HOME.parent.mkdir(exist_ok=True)
    try:
        fcntl.flock(os.open(HOME.parent, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit("Error: another installer is running.")
    try:
        with os.fdopen(3, "rb") as invitation:
            sys.exit(install(invitation.read(), sys.argv[1:]))
    except HTTPError as error:
        sys.exit(f"Error: {explain(error)}")
    except (OSError, HTTPException, BadZipFile) as error:
        sys.exit(f"Error: cannot fetch and unpack the agent: {error}")
    finally:
        shutil.rmtree(STAGED, ignore_errors=True)


if __name__ == "__main__":
    main()
