"""The privileges that each action needs."""

import re
import shutil
from pathlib import Path

from vedette_schema.actions import ActionName

# Each capability with its bit in the kernel's mask.
NEEDED: dict[ActionName, dict[str, int]] = {
    "kill_process": {"CAP_KILL": 5, "CAP_SYS_PTRACE": 19},
    "quarantine_file": {"CAP_CHOWN": 0, "CAP_DAC_OVERRIDE": 1, "CAP_FOWNER": 3, "CAP_FSETID": 4},
    "isolate_host": {"CAP_NET_ADMIN": 12},
}


def lack(action: ActionName) -> str | None:
    """What this process lacks for the action, and the remedy."""
    if action not in NEEDED:
        return None
    if action == "isolate_host" and not shutil.which("nft"):
        return "The program nft is not installed, and isolate_host needs it."
    mask = re.search(rb"^CapEff:\s*(\w+)", Path("/proc/self/status").read_bytes(), re.MULTILINE)
    held = int(mask[1], 16) if mask else 0
    if missing := [name for name, bit in NEEDED[action].items() if not held >> bit & 1]:
        return (
            f"The agent lacks {', '.join(missing)}, which {action} needs. Under systemd, "
            "copy vedette-agent-allow.conf to /etc/systemd/system/vedette-agent.service.d/."
        )
    return None
