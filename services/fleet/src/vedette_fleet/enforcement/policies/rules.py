"""Checking rules, and merging an agent's overrides into them. No I/O."""

import re
from datetime import timedelta
from typing import TypeVar

from vedette_domain.object_limits import ObjectLimit
from vedette_fleet.settings import FleetSettings
from vedette_runtime.decoding.lenient import convert
from vedette_runtime.errors import Invalid
from vedette_schema import durations
from vedette_schema import policies as wire
from vedette_schema.policies import CONFIGS, Rule, RuleType
from vedette_schema.wire import Object, Wire, encode

_MEANS_SIMULATE = re.compile(r"(?i)sim+[ua]l\w{0,6}|dry[_-]?run")
_LONGEST = timedelta(days=36_500)
C = TypeVar("C", bound=Wire)


def check(rules: list[Rule], settings: FleetSettings, limit: ObjectLimit) -> None:
    """Validate the known fields of each `config`. None is required, and unknown ones are kept."""
    if len(rules) > settings.max_rules:
        raise Invalid(f"rules: holds more than the limit of {settings.max_rules}")
    for index, rule in enumerate(rules):
        field = f"rules[{index}].config"
        config = _typed(limit.check(rule.config, field), CONFIGS[rule.type], field)
        if isinstance(config, wire.BlockIpConfig):
            _check_block_rule(config, field)
        elif rule.simulates:
            raise Invalid(f"rules[{index}]: only block_ip can simulate. Try requireApproval.")
        elif isinstance(config, wire.AutoRespondConfig):
            is_permanent = duration(config.duration, f"{field}.duration") is None
            if is_permanent and config.action == "isolate_host":
                raise Invalid(f"{field}.duration: an isolation must end, as with 30m or 4h")
    if len(encode(rules)) > settings.max_policy_bytes:
        raise Invalid(f"rules: are larger than the limit of {settings.max_policy_bytes} bytes")


def refuse_misplaced_trial(sent: Object) -> None:
    """A trial whose key is misspelt would block for real. It takes the JSON as it was sent."""
    for key in filter(_MEANS_SIMULATE.fullmatch, sent):
        raise Invalid(f"{key}: is unknown. Put simulate in each rule, or preview the policy.")
    for index, rule in enumerate(sent["rules"]):
        for place, keys in (("", rule), (".config", rule.get("config") or ())):
            for key in set(filter(_MEANS_SIMULATE.fullmatch, keys)) - {"simulate"}:
                raise Invalid(f"rules[{index}]{place}.{key}: is unknown. Did you mean simulate?")


def _check_block_rule(config: wire.BlockIpConfig, field: str) -> None:
    first = duration(config.duration, f"{field}.duration") or _LONGEST
    if duration(config.window, f"{field}.window") is None:
        raise Invalid(f"{field}.window: expected a duration such as 10m or 1h")
    cap = config.max_duration
    if cap is not None and (duration(cap, f"{field}.maxDuration") or _LONGEST) < first:
        raise Invalid(f"{field}.maxDuration: is shorter than duration, {config.duration}")


def duration(text: str, field: str = "duration") -> timedelta | None:
    """Parse a duration such as `10m`. Returns None for `permanent`."""
    if text.lower() == "permanent":
        return None
    if (seconds := durations.seconds(text.lower())) is None:
        raise Invalid(f"{field}: expected a duration such as 10m, 1h or 7d, or permanent")
    return min(timedelta(seconds=seconds), _LONGEST)


def configs(rules: list[Rule], kind: RuleType, config: type[C]) -> list[C]:
    """The typed configs of the rules of one type."""
    return [_typed(rule.config, config, "config") for rule in rules if rule.type == kind]


def merged(rules: list[Rule], overrides: list[Rule]) -> list[Rule]:
    """An override takes the place of the rules of its type and trigger, or else is added.

    A simulated one takes the place only of simulated ones, so that a trial ends no protection.
    """

    def key(rule: Rule) -> object:
        return rule.type, repr(rule.config.get("trigger")), rule.simulates

    waiting: dict[object, list[Rule]] = {}
    for override in overrides:
        waiting.setdefault(key(override), []).append(override)
    replaced, result = set(waiting), []
    for rule in rules:
        result += waiting.pop(key(rule), []) if key(rule) in replaced else [rule]
    return result + [override for group in waiting.values() for override in group]


def _typed(config: Object, kind: type[C], field: str) -> C:
    try:
        return convert(config, kind, strict=True)
    except Invalid as error:
        raise Invalid(f"{field}.{error}") from None
