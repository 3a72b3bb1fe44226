"""Copies the starter policy, and the rules' defaults and choices, to the console."""

import json
from pathlib import Path
from typing import get_args

import msgspec

from vedette_client.starter import starter_policy
from vedette_schema.actions import ActionName
from vedette_schema.attacks import THREAT_TYPES
from vedette_schema.policies import CONFIGS
from vedette_schema.wire import SEVERITIES

_FOLDER = Path(__file__).resolve().parents[2] / "deploy/console/pages/policies"
_NOTICE = "// Written by `make docs`. Change shared/schema, not this file.\n"


def _module(**exports: object) -> str:
    return _NOTICE + "".join(
        f"\nexport const {name} = {json.dumps(msgspec.to_builtins(value), indent=2)};\n"
        for name, value in exports.items()
    )


def modules() -> dict[Path, str]:
    starter = starter_policy()
    return {
        _FOLDER / "starter.js": _module(
            starterPolicy={"name": starter.name, "rules": starter.rules}
        ),
        _FOLDER / "schema.js": _module(
            DEFAULTS={kind: config() for kind, config in CONFIGS.items()},
            THREAT_TYPES=THREAT_TYPES,
            ACTIONS=get_args(ActionName),
            SEVERITIES=SEVERITIES,
        ),
    }


if __name__ == "__main__":
    for path, text in modules().items():
        path.write_text(text, encoding="utf-8")
