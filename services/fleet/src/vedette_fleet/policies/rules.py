"""Checking rules, and merging an agent's overrides into them. No I/O."""

import re
from collections.abc import Mapping

from vedette_runtime.errors import Invalid
from vedette_runtime.freeform import ObjectLimit
from vedette_runtime.web.decoding import decode_part
from vedette_schema import policies as wire
from vedette_schema.policies import Rule, RuleType
from vedette_schema.wire import Wire

_DURATION = re.compile(r"[1-9][0-9]{0,5}[smhdw]")
_CONFIGS: Mapping[RuleType, type[Wire]] = {
    "block_ip": wire.BlockIpConfig,
    "alert_threshold": wire.AlertThresholdConfig,
    "auto_respond": wire.AutoRespondConfig,
    "custom": wire.CustomConfig,
}


def check(rules: list[Rule], most: int, limit: ObjectLimit) -> None:
    """Known fields must make sense. None is required, and `config` is kept as it was sent."""
    if len(rules) > most:
        raise Invalid(f"rules: holds more than the limit of {most}")
    for index, rule in enumerate(rules):
        field = f"rules[{index}].config"
        config = decode_part(limit.check(rule.config, field), _CONFIGS[rule.type], field)
        if isinstance(config, wire.BlockIpConfig):
            if not _DURATION.fullmatch(config.window.lower()):
                raise Invalid(f"{field}.window: expected a duration such as 10m or 1h")
            if not (_DURATION.fullmatch(text := config.duration.lower()) or text == "permanent"):
                raise Invalid(f"{field}.duration: expected one such as 1h or 7d, or permanent")


def merged(rules: list[Rule], overrides: list[Rule]) -> list[Rule]:
    """An override takes the place of the rules of its type and trigger, or else is added."""

    def key(rule: Rule) -> tuple[str, str]:
        return rule.type, repr(rule.config.get("trigger"))

    waiting: dict[tuple[str, str], list[Rule]] = {}
    for override in overrides:
        waiting.setdefault(key(override), []).append(override)
    replaced, result = set(waiting), []
    for rule in rules:
        result += waiting.pop(key(rule), []) if key(rule) in replaced else [rule]
    return result + [override for group in waiting.values() for override in group]
