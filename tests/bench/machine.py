"""What the figures were measured on."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from tests.bench import crowdsec_setup, fail2ban


def ticks() -> list[int]:
    """How all processor time has been spent. The eighth part is what a host took from its guest."""
    return [int(each) for each in Path("/proc/stat").read_text().split()[1:9]]


def stolen_since(earlier: list[int]) -> str:
    spent = [now - then for now, then in zip(ticks(), earlier, strict=True)]
    return f"{spent[7] / max(sum(spent), 1):.0%}"


def description() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{gigabytes:.0f} GiB, shared by the servers and the load.\n"
        f"Vedette {_commit()} on Python {platform.python_version()}; "
        f"CrowdSec {crowdsec_setup.version() or 'was not used'}; "
        f"its firewall bouncer {_bouncer_version()}; "
        f"fail2ban {fail2ban.version() or 'is not installed'}."
    )


def _bouncer_version():
    """Debian's build does not know its version, and is only unpacked, so apt has to tell."""
    name = "crowdsec-firewall-bouncer"
    if not shutil.which(name):
        return "is not installed"
    said = subprocess.getoutput(f"{name} -V; LC_ALL=C apt-cache policy {name}")
    found = re.search(r"(?:version|Candidate): (v?\d\S*)", said)
    return found[1] if found else "of an unknown version"


def _commit():
    try:
        described = subprocess.check_output(["git", "describe", "--always", "--dirty"], text=True)
    except (OSError, subprocess.CalledProcessError):
        return "of an unknown commit"
    return described.strip()
