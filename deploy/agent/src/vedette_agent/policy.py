"""What a policy asks of this agent, and what in it the agent cannot do."""

import msgspec

from vedette_schema import durations
from vedette_schema.attacks import BRUTE_FORCE
from vedette_schema.policies import AgentPolicy, BlockIpConfig, Threshold
from vedette_schema.wire import Wire

PERMANENT = 36_500 * 86_400


class HostRule(Wire):
    threshold: Threshold
    window: int
    duration: int
    include_private: bool
    summary: str = "A rule of scope host"


class Plan(Wire):
    version: str | None = None
    rules: list[HostRule] = []
    problems: list[str] = []


def plan(policy: AgentPolicy) -> Plan:
    result = Plan(policy.policy_version)
    for rule in policy.rules:
        # Alerts, like blocks of scope fleet, are counted by fleet.
        if not rule.enabled or rule.type == "alert_threshold":
            continue
        try:
            if rule.type != "block_ip":
                raise ValueError("this agent does not carry out such rules")
            config = msgspec.convert(rule.config, BlockIpConfig, strict=False)
            if config.scope == "host":
                result.rules.append(_host_rule(config))
        except (ValueError, msgspec.ValidationError) as error:
            result.problems.append(f"{rule.type}: {error}")
    return result


def _host_rule(config: BlockIpConfig) -> HostRule:
    if config.trigger not in (None, BRUTE_FORCE):
        raise ValueError(f"this agent does not detect {config.trigger}")
    window, duration = _seconds(config.window), _seconds(config.duration)
    return HostRule(config.threshold, window, duration, config.include_private, config.summary)


def _seconds(text: str) -> int:
    if (text := text.lower()) == "permanent":
        return PERMANENT
    if (seconds := durations.seconds(text)) is None:
        raise ValueError(f"{text} is no duration")
    return seconds
