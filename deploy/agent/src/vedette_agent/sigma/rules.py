"""Sigma rules as SQL, kept in the state folder so that each is converted once."""

import hashlib
import signal
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata

import msgspec

from vedette_agent import VERSION
from vedette_agent.sigma.sources import Source
from vedette_agent.state import State
from vedette_schema.feeds import RuleFile
from vedette_schema.wire import Severity, Wire

FILE = "sigma.json"
TOO_COMPLEX = "too complex to convert"
_NO_EXTRA = "the agent was installed without the extra 'rules'"
_WAITING = "not converted yet"
_CONVERTER = (sys.executable, "-P", "-m", "vedette_agent.sigma.converter")
# How the converter ends when a rule uses up its time, stack or memory.
_RULES_FAULT = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)


class Rule(Wire):
    """`where` is a condition in SQL. It is only right for a record whose `needs` are all known."""

    sigma_id: str | None
    title: str
    author: str | None
    severity: Severity
    confidence: float
    source: Source
    programs: tuple[str, ...]
    where: str
    needs: tuple[str, ...]


# The rules of one file, or the reason why it cannot run.
Outcome = list[Rule] | str


class _Saved(Wire):
    converter: str
    outcomes: dict[str, Outcome]  # by the hash of the file


class Conversions:
    def __init__(self, state: State) -> None:
        self._state = state
        self._saved = state.load(FILE, _Saved, "The rules are converted again.") or _Saved("", {})

    def known(self, files: list[RuleFile]) -> dict[str, Outcome]:
        """The outcome of each file by its id, without converting any."""
        if not files or (converter := _converter_version()) is None:
            return {each.id: _NO_EXTRA for each in files}
        outcomes = self._saved.outcomes if self._saved.converter == converter else {}
        return {each.id: outcomes.get(_digest(each), _WAITING) for each in files}

    def update(self, files: list[RuleFile]) -> None:
        """Convert the files that are new or changed. Raises `OSError` if the converter fails."""
        known = self.known(files)
        new = [each for each in files if known[each.id] == _WAITING]
        known |= zip([each.id for each in new], _convert(new), strict=True)
        if files and (converter := _converter_version()):
            saved = _Saved(converter, {_digest(each): known[each.id] for each in files})
            if saved != self._saved:
                self._saved = saved
                self._state.save(FILE, saved)


def _digest(file: RuleFile) -> str:
    return hashlib.sha256(file.content.encode()).hexdigest()


def _converter_version() -> str | None:
    try:
        return " ".join([VERSION, *map(metadata.version, ("pysigma", "pysigma-backend-sqlite"))])
    except metadata.PackageNotFoundError:
        return None


def _convert(files: list[RuleFile]) -> Iterator[Outcome]:
    while files:
        contents = msgspec.json.encode([each.content for each in files])
        done = subprocess.run(_CONVERTER, input=contents, capture_output=True)
        if done.returncode not in (0, *_RULES_FAULT):
            said = done.stderr.decode(errors="replace").strip().splitlines()
            raise OSError(said[-1] if said else f"the converter ended with {done.returncode}")
        outcomes: list[Outcome] = msgspec.json.Decoder(Outcome).decode_lines(done.stdout)
        if len(outcomes) < len(files):
            outcomes.append(TOO_COMPLEX)
        yield from outcomes
        files = files[len(outcomes) :]
