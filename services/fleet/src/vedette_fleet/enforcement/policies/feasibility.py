"""Warnings about rules that no agent can carry out, or that some of a policy's cannot. No I/O."""

from collections.abc import Iterator
from typing import get_args

from vedette_fleet.enforcement.policies.store import Abilities
from vedette_schema import attacks, durations
from vedette_schema.actions import ActionName
from vedette_schema.policies import Rule

_ACTIONS = get_args(ActionName)
_TARGETS = {"kill_process": "process", "quarantine_file": "file"}
_ONLY_AN_ADDRESS = (
    *(attacks.BRUTE_FORCE, attacks.WEB_ATTACK, attacks.BLOCKLIST_HIT),
    *(attacks.SUSPICIOUS_LOG, attacks.SUSPICIOUS_SIGN_IN),
)


def obstacles(rules: list[Rule], agents: Abilities) -> list[str]:
    return [
        f"rules[{index}]{text}"
        for index, rule in enumerate(rules)
        if rule.enabled and rule.type != "alert_threshold"
        for text in list(_defects(rule)) or _shortfalls(rule, agents)
    ]


def _action(rule: Rule) -> str | None:
    action: str | None = None if rule.type == "block_ip" else rule.config.get("action")
    return action.lower() if action and rule.type == "auto_respond" else action


def _defects(rule: Rule) -> Iterator[str]:
    if rule.type == "block_ip":
        return
    action, trigger = _action(rule), rule.config.get("trigger")
    needed = ("condition" if rule.type == "custom" else "trigger", "action")
    if missing := [key for key in needed if not rule.config.get(key)]:
        yield f" has no {' and no '.join(missing)}, so it never acts."
    elif action not in _ACTIONS:
        yield f".config.action is unknown to vedette-agent, which has {', '.join(_ACTIONS)}."
    elif rule.type == "auto_respond" and action in _TARGETS and trigger in _ONLY_AN_ADDRESS:
        yield f" never acts: a {trigger} event names no {_TARGETS[action]}."
    if rule.type == "custom":
        params = rule.config.get("params") or {}
        if not isinstance(params.get("requireApproval", False), bool):
            yield ".config.params.requireApproval: vedette-agent expects true or false."
        length = str(params.get("duration", "1h")).lower()
        if not durations.seconds(length) and (length, action) != ("permanent", "block_ip"):
            yield ".config.params.duration: vedette-agent expects one such as 10m or 1h."


def _shortfalls(rule: Rule, agents: Abilities) -> list[str]:
    action = _action(rule)
    trigger = None if rule.type == "custom" else rule.config.get("trigger") or attacks.BRUTE_FORCE
    by_fleet = rule.type == "block_ip" and str(rule.config.get("scope")).lower() == "fleet"
    able = {}
    if trigger and not (by_fleet and trigger == attacks.SUSPICIOUS_SIGN_IN):  # fleet detects those
        able[f"they do not detect {trigger}"] = agents.detects.get(trigger, 0)
    if action:
        able[f"their hosts do not allow {action}"] = agents.actions.get(action, 0)
    if rule.type == "custom":
        able["they evaluate no conditions"] = agents.conditions
    found = [
        f": {agents.reporting - count} of {agents.total} agents cannot carry it out: {reason}."
        for reason, count in able.items()
        if count < agents.reporting
    ]
    is_basic = by_fleet or (rule.type, trigger) == ("block_ip", attacks.BRUTE_FORCE)
    if (silent := agents.total - agents.reporting) and not is_basic:
        found.append(
            f": {silent} of {agents.total} agents report no capabilities, and may not carry it "
            "out. A vedette-agent that reports none only blocks for brute_force."
        )
    return found
