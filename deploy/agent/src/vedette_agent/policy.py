"""What a policy asks of this agent, and what in it the agent cannot do."""

import msgspec

from vedette_schema.attacks import BLOCKLIST_HIT
from vedette_schema.policies import AgentPolicy, BlockIpConfig, Rule
from vedette_schema.thresholds import BlockRule
from vedette_schema.wire import Wire

# A host's blocks are shown to all, so one made for a listing could disclose a marked entry.
ALREADY_DROPPED = "A listed address is dropped already."


class Plan(Wire):
    version: str | None = None
    rules: list[BlockRule] = []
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


def _host_rule(config: BlockIpConfig) -> BlockRule:
    if config.trigger == BLOCKLIST_HIT:
        raise ValueError(ALREADY_DROPPED)
    return BlockRule.of(config)
