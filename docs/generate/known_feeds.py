"""Copies the free feeds that `vedette subscribe --list` offers to the console."""

from pathlib import Path

import msgspec

from vedette_client.known_feeds import KNOWN_FEEDS
from vedette_schema.wire import encode

MODULE = Path(__file__).resolve().parents[2] / "deploy/console/pages/sources/known-feeds.js"
_NOTICE = "// Written by `make docs`. Change vedette_client/known_feeds.py, not this file."


def module() -> str:
    feeds = msgspec.json.format(encode(list(KNOWN_FEEDS.values()))).decode()
    return f"{_NOTICE}\n\nexport const KNOWN_FEEDS = {feeds};\n"


if __name__ == "__main__":
    MODULE.write_text(module(), encoding="utf-8")
