"""The unit's environment file. Lines that are not set here stay as the owner wrote them."""

import re
from collections.abc import Iterable
from pathlib import Path

from vedette_agent.installation.system import ENV, STATE

_NEVER_BLOCK = "VEDETTE_AGENT_NEVER_BLOCK"
# Which of those the installer added by itself.
_AUTOMATIC = "VEDETTE_INSTALLED_FROM"


class Settings:
    def __init__(self) -> None:
        self.is_new = not ENV.exists()
        self._lines = (
            [] if self.is_new else ENV.read_text("utf-8-sig", "surrogateescape").splitlines()
        )

    def get(self, name: str) -> str:
        found = [match[1].strip() for line in self._lines if (match := _assigns(name, line))]
        value = found[-1] if found else ""
        if value.startswith("'"):
            return value.strip("'")
        return re.sub(r"\\(.)", r"\1", re.sub(r'^"(.*)"$', r"\1", value))

    def set(self, name: str, value: str | None) -> None:
        self._lines = [line for line in self._lines if not _assigns(name, line)]
        if value is not None:
            self._lines.append(name + '="' + re.sub(r'(["\\$`])', r"\\\1", value) + '"')

    def add(self, name: str, values: Iterable[str], separator: str = " ") -> None:
        held = [each for each in self.get(name).split(separator) if each]
        if new := [each for each in dict.fromkeys(values) if each not in held]:
            self.set(name, separator.join(held + new))

    def spare(self, given: tuple[str, ...], session: str | None) -> None:
        """The session's address replaces the last session's. What the owner named stays."""
        earlier = self.get(_AUTOMATIC)
        if earlier and (session or earlier in given):
            others = [each for each in self.get(_NEVER_BLOCK).split() if each != earlier]
            self.set(_NEVER_BLOCK, " ".join(others))
            self.set(_AUTOMATIC, None)
        self.add(_NEVER_BLOCK, given)
        if session and session not in self.get(_NEVER_BLOCK).split():
            self.add(_NEVER_BLOCK, [session])
            self.set(_AUTOMATIC, session)

    @property
    def state(self) -> Path:
        return Path(self.get("VEDETTE_AGENT_STATE") or STATE)

    @property
    def uses_nftables(self) -> bool:
        return self.get("VEDETTE_AGENT_NFTABLES").lower() in ("1", "true", "t", "yes", "y", "on")

    def encode(self) -> bytes:
        return "".join(f"{line}\n" for line in self._lines).encode(errors="surrogateescape")


def _assigns(name: str, line: str) -> re.Match[str] | None:
    return re.fullmatch(rf"\s*{name}\s*=(.*)", line)
