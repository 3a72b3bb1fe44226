"""The names and tactics of MITRE ATT&CK techniques, from the MISP galaxy."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec


class Technique(msgspec.Struct):
    name: str
    tactic: str  # the first, where the technique has several


class _Facts(msgspec.Struct):
    external_id: str = ""
    kill_chain: list[str] = []


class _Entry(msgspec.Struct):
    value: str
    meta: _Facts


class _Cluster(msgspec.Struct):
    values: list[_Entry]


def technique(technique_id: str) -> Technique:
    return _catalogue().get(technique_id) or Technique(technique_id, "Unknown")


@cache
def _catalogue() -> dict[str, Technique]:
    # Read the one file directly, because the package's loader parses every cluster that it ships.
    package = find_spec("pymispgalaxies")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("pymispgalaxies is not installed")
    path = Path(package.origin).parent / "data/misp-galaxy/clusters/mitre-attack-pattern.json"
    return {
        entry.meta.external_id: Technique(entry.value.rpartition(" - ")[0], _tactic(entry.meta))
        for entry in msgspec.json.decode(path.read_bytes(), type=_Cluster).values
    }


def _tactic(facts: _Facts) -> str:
    phase = facts.kill_chain[0].rpartition(":")[2] if facts.kill_chain else "unknown"
    return phase.replace("-", " ").title().replace(" And ", " and ")
