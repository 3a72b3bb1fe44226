"""Copies the recipes of docs/guides/administrator/consumers.md to the console."""

import json
import re
from pathlib import Path
from typing import TypedDict

_ROOT = Path(__file__).resolve().parents[2]
MANUAL = _ROOT / "docs/guides/administrator/consumers.md"
MODULE = _ROOT / "deploy/console/pages/intel/recipes.js"
_NOTICE = "// Written by `make docs`. Change docs/guides/administrator/consumers.md, not this file."


class Recipe(TypedDict):
    name: str
    steps: list[dict[str, str]]  # each has a paragraph's `text`, or `code`


def recipes() -> dict[str, Recipe]:
    """The sections that read a blocklist. One that uses the key's file starts by making it."""
    _, *parts = re.split(r"(?m)^## (.*)\n", MANUAL.read_text(encoding="utf-8"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    key_file = sections["The key's file"]
    return {
        re.sub(r"\W", "", name.lower()): Recipe(
            name=name, steps=_steps(key_file + text if "/etc/vedette.header" in text else text)
        )
        for name, text in sections.items()
        if "https://intel.example/api/feeds/" in text
    }


def _steps(markdown: str) -> list[dict[str, str]]:
    steps = []
    for code, prose in re.findall(r"(?s)```\w*\n(.*?)\n```|(\S.*?)(?=\n\n|\Z)", markdown):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", " ".join(prose.split()))
        steps.append({"code": code} if code else {"text": text})
    return steps


def module() -> str:
    return f"{_NOTICE}\n\nexport const RECIPES = {json.dumps(recipes(), indent=2)};\n"


if __name__ == "__main__":
    MODULE.write_text(module(), encoding="utf-8")
