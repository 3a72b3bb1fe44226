"""What the figures were measured on."""

import os
import platform
import re
import subprocess
from pathlib import Path

from tests.bench import crowdsec_setup


def description() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{gigabytes:.0f} GiB, shared by the servers and the load.\n"
        f"Vedette {_commit()} on Python {platform.python_version()}; "
        f"CrowdSec {crowdsec_setup.version() or 'was not used'}."
    )


def _commit():
    try:
        described = subprocess.check_output(["git", "describe", "--always", "--dirty"], text=True)
    except (OSError, subprocess.CalledProcessError):
        return "of an unknown commit"
    return described.strip()
