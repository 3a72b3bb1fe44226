"""Detection rules in a folder: the family, id and name of each file."""

import re
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from vedette_schema.feeds import FAMILIES, Family, RuleText

_YARA = (".yar", ".yara")
_YAML = (".yml", ".yaml")
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_TITLE = re.compile(r"""^title:[ \t]*(?:"(.+)"|'(.+)'|([^\s>|].*))""", re.MULTILINE)


@dataclass(frozen=True)
class LocalRule:
    family: Family
    id: str
    text: RuleText


def find(folder: Path) -> list[Path]:
    """Hidden files and folders are left out, since a repository keeps its workflows there."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _YARA + _YAML
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read(path: Path, folder: Path) -> LocalRule:
    """Raises `ValueError`, with a cause fit for the user, if the file cannot be a rule."""
    if not _ID.fullmatch(path.stem):
        raise ValueError("the name must be up to 128 letters, digits, dots, hyphens or underscores")
    # Only Unicode: a wrongly guessed code page would silently change what a rule's strings match.
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "utf_32"]).best()
    if text is None:
        raise ValueError("is not UTF-8 or UTF-16")
    content = str(text)
    if not content.strip():
        raise ValueError("is empty")
    folders = (folder.resolve().name, *path.relative_to(folder).parent.parts)
    family = _family(path, folders, content)
    return LocalRule(family, path.stem, RuleText(_title(content) or path.stem, content))


def _family(path: Path, folders: tuple[str, ...], content: str) -> Family:
    if path.suffix.lower() in _YARA:
        return "yara"
    for name in reversed(folders):
        for family in FAMILIES:
            if name.lower() == family:
                return family
    if re.search(r"^logsource:", content, re.MULTILINE):
        return "sigma"
    if re.search(r"""^(agent_source:|id:\s*["']?ATR-)""", content, re.MULTILINE):
        return "atr"
    raise ValueError("is neither Sigma nor ATR by its keys; put it in sigma/ or atr/")


def _title(content: str) -> str | None:
    found = _TITLE.search(content)
    title = "".join(found.groups("")).strip()[:255] if found else ""
    return title if title.isprintable() else None
