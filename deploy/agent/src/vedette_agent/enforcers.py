"""Where blocks take effect. Each enforcer replaces the whole list at once, or raises `OSError`."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from vedette_agent import files
from vedette_agent.spans import Spans

Enforcer = Callable[[list[str]], None]

# Declaring the table first lets the deletion succeed when there is none. It is one transaction.
# The table `vedette` is left to the operator and the nftables feed.
_RULESET = """\
table inet vedette_agent
delete table inet vedette_agent
table inet vedette_agent {{
    set blocked4 {{ type ipv4_addr; flags interval; }}
    set blocked6 {{ type ipv6_addr; flags interval; }}
    chain input {{
        type filter hook input priority -10; policy accept;
        ip saddr @blocked4 drop
        ip6 saddr @blocked6 drop
    }}
}}
{elements}
"""


def into_file(path: Path, blocked: list[str]) -> None:
    files.replace(path, "".join(f"{value}\n" for value in blocked).encode(), 0o644)


def into_nftables(blocked: list[str]) -> None:
    sets: dict[str, list[str]] = {}
    # An interval set refuses elements that overlap.
    for value in Spans(blocked).ranges():
        sets.setdefault("blocked6" if ":" in value else "blocked4", []).append(value)
    elements = "\n".join(
        f"add element inet vedette_agent {name} {{ {', '.join(values)} }}"
        for name, values in sets.items()
    )
    script = _RULESET.format(elements=elements)
    result = subprocess.run(["nft", "-f", "-"], input=script, text=True, capture_output=True)
    if result.returncode:
        raise OSError(f"nft failed: {result.stderr.strip()[:300]}")
