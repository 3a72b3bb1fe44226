"""What a policy asks of this agent, and what in it the agent cannot do."""

import msgspec

from vedette_schema import durations
from vedette_schema.attacks import BLOCKLIST_HIT, BRUTE_FORCE
from vedette_schema.policies import AgentPolicy, BlockIpConfig, Rule, Threshold
from vedette_schema.wire import Wire

PERMANENT = 36_500 * 86_400
# A host's blocks are shown to all, so one made for a listing could disclose a marked entry.
ALREADY_DROPPED = "A listed address is dropped already."


class HostRule(Wire):
    threshold: Threshold
    window: int
    duration: int
    include_private: bool
    summary: str = "A rule of scope host"
    trigger: str = BRUTE_FORCE


class Plan(Wire):
    version: str | None = None
    rules: list[HostRule] = []
    problems: list[str] = []
    responses: list[Rule] = []  # the auto_respond and custom rules


def plan(policy: AgentPolicy) -> Plan:
    result = Plan(policy.policy_version)
    for rule in policy.rules:
        # Alerts, like blocks of scope fleet, are counted by fleet.
        if not rule.enabled or rule.type == "alert_threshold":
            continue
        if rule.type != "block_ip":
            result.responses.append(rule)
            continue
        try:
            config = msgspec.convert(rule.config, BlockIpConfig, strict=False)
            if config.scope == "host":
                result.rules.append(_host_rule(config))
        except (ValueError, msgspec.ValidationError) as error:
            result.problems.append(f"{rule.type}: {error}")
    return result


def _host_rule(config: BlockIpConfig) -> HostRule:
    window, duration = seconds(config.window), seconds(config.duration)
    trigger = config.trigger or BRUTE_FORCE
    if trigger == BLOCKLIST_HIT:
        raise ValueError(ALREADY_DROPPED)
    return HostRule(
        config.threshold, window, duration, config.include_private, config.summary, trigger
    )


def seconds(text: str) -> int:
    if (text := text.lower()) == "permanent":
        return PERMANENT
    if (length := durations.seconds(text)) is None:
        raise ValueError(f"{text} is no duration")
    return length
