"""Warnings about a policy that is valid, but will not do what its author probably expects."""

import json
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from vedette_fleet.enforcement.policies import store
from vedette_fleet.enforcement.policies.feasibility import obstacles
from vedette_fleet.enforcement.policies.rules import configs
from vedette_fleet.records.threats import store as threats
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.attacks import THREAT_TYPES
from vedette_schema.policies import CONFIGS, AlertThresholdConfig, BlockIpConfig, Policy, Rule
from vedette_schema.wire import Object, Wire

_USUAL_TYPES = ("port_scan", "file_integrity", "privilege_escalation")
_LONGEST_NAME = 80


def unknown_keys(sent: Object, form: type[Wire]) -> list[str]:
    """Warn of unknown keys. It takes the JSON as it was sent, because decoding drops them."""
    found = list(_unknown(sent, form, ""))
    for index, rule in enumerate(sent["rules"]):
        inner = [name for each in CONFIGS.values() for name in each.__struct_encode_fields__]
        misplaced = (rule.keys() & inner) - {"simulate"}
        found += [f"rules[{index}].{name} is ignored: it belongs in config." for name in misplaced]
        found += _unknown(rule.keys() - misplaced, Rule, f"rules[{index}].")
    return found


async def rule_warnings(
    tx: Transaction, org_id: str | None, rules: list[Rule], agents: store.Abilities
) -> list[str]:
    reported, found = {*THREAT_TYPES, *agents.detects}, []
    if not reported.issuperset(filter(None, map(_trigger, rules))):
        reported.update(await threats.types_reported(tx, org_id, tx.now))
    for index, rule in enumerate(rules):
        names = list(rule.config)
        for config in configs([rule], "block_ip", BlockIpConfig):
            if config.scope == "fleet" and config.trigger is None:
                found.append(f"rules[{index}] has no trigger, so fleet blocks nothing for it.")
            if rule.config.get("requireApproval"):
                names.remove("requireApproval")
                found.append(f"rules[{index}] blocks at once: only auto_respond asks for approval.")
        if rule.type == "custom":  # the agent heeds these beside `params` too
            names = [each for each in names if each not in ("requireApproval", "minConfidence")]
        found += _unknown(names, CONFIGS[rule.type], f"rules[{index}].config.")
        if (trigger := _trigger(rule)) and trigger not in reported:
            found.append(
                f"rules[{index}].config.trigger: no agent reports {_quoted(trigger)}, so the rule "
                f"does nothing until one does.{_nearest(trigger, {*reported, *_USUAL_TYPES})}"
            )
    return found + obstacles(rules, agents)


def _trigger(rule: Rule) -> str | None:
    return rule.config.get("trigger") if rule.type in ("block_ip", "auto_respond") else None


def _unknown(names: Collection[str], kind: type[Wire], path: str) -> Iterator[str]:
    known = kind.__struct_encode_fields__
    for name in sorted(set(names).difference(known)):
        advice = _nearest(name, known) or f" The keys are {', '.join(known)}."
        yield f"{path}{name[:_LONGEST_NAME]} is unknown, and is ignored.{advice}"


def _nearest(name: str, choices: Collection[str]) -> str:
    spellings = {each.lower(): each for each in choices}
    for match in get_close_matches(name[:_LONGEST_NAME].lower(), spellings, n=1):
        if spellings[match] != name:
            return f" Did you mean {_quoted(spellings[match])}?"
    return ""


def _quoted(text: str) -> str:
    return json.dumps(text[:_LONGEST_NAME], ensure_ascii=False)


async def alert_warnings(db: Queries, policy: Policy) -> list[str]:
    enabled = [rule for rule in policy.rules if rule.enabled]
    alerts = configs(enabled, "alert_threshold", AlertThresholdConfig)
    named = {name for alert in alerts for name in alert.notify_channels}
    unknown = named.difference(await store.channel_names(db, policy.org_id)) if named else set()
    warnings = [
        f'No channel is named "{name}". Create it with POST /api/channels, or it gets no alerts.'
        for name in sorted(unknown)
    ]
    if any(alert.count_per_hour is None for alert in alerts):
        warnings.append("An alert_threshold rule has no countPerHour, so it never fires.")
    return warnings
