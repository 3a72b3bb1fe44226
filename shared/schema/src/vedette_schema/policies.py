"""Policies and their rules."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, field

from vedette_schema.actions import ActionName
from vedette_schema.attacks import BRUTE_FORCE
from vedette_schema.events import Event
from vedette_schema.wire import (
    Confidence,
    Name,
    Note,
    Object,
    Pagination,
    Severity,
    Timestamp,
    Wire,
    org_id_field,
)

RuleType = Literal["block_ip", "alert_threshold", "auto_respond", "custom"]
RolloutState = Literal["pending", "fetched", "confirmed", "failed"]
Threshold = Annotated[float, Meta(ge=1, le=1e9)]


class Rule(Wire):
    type: RuleType
    config: Object = {}
    enabled: bool = True
    simulate: bool | UnsetType = UNSET

    @property
    def simulates(self) -> bool:
        """It holds in either place, since a rule that was meant as a trial must never bite."""
        return self.simulate is True or self.config.get("simulate") is True


class BlockIpConfig(Wire):
    trigger: Name | None = None
    threshold: Threshold = 5
    window: str = "1h"
    duration: str = "1h"
    scope: Literal["host", "fleet"] = "host"
    include_private: bool = False
    max_duration: str | None = None
    simulate: bool = False

    @property
    def summary(self) -> str:
        """The reason that its blocks give."""
        trigger = self.trigger or BRUTE_FORCE
        return f"{self.threshold:g} or more {trigger} events within {self.window}"


class AlertThresholdConfig(Wire):
    severity: Severity | None = None
    count_per_hour: Threshold | None = None
    notify_channels: list[Name] = []


class AutoRespondConfig(Wire):
    trigger: Name | None = None
    action: ActionName | None = None
    min_confidence: Confidence | None = None
    require_approval: bool = False
    duration: str = "1h"  # of a block or an isolation


class CustomConfig(Wire):
    condition: str | None = None
    action: str | None = None
    params: Object | None = None


CONFIGS: Mapping[RuleType, type[Wire]] = {
    "block_ip": BlockIpConfig,
    "alert_threshold": AlertThresholdConfig,
    "auto_respond": AutoRespondConfig,
    "custom": CustomConfig,
}


class NewPolicy(Wire):
    name: Name
    rules: list[Rule]
    description: Note | None = None
    org_id: Name | None = org_id_field()
    tags: list[Name] = []


class Policy(Wire, kw_only=True):
    """With no `org_id` it is global. With `tags` it is for the agents that have them all.

    It is `inUse` while an agent gets it, or a new agent with no tags would.
    """

    id: str
    name: str
    description: str | None
    version: str
    org_id: str | None = field(name="org_id")
    tags: list[str]
    rules: list[Rule]
    created_at: Timestamp
    withdrawn_at: Timestamp | None = None
    in_use: bool = True


class PublishedPolicy(Policy, kw_only=True):
    broadcasted_to: int
    warnings: list[str]


class Overrides(Wire):
    rules: list[Rule]


class AgentPolicy(Wire, kw_only=True):
    """`rules` are the policy's with the overrides merged in."""

    agent_id: str
    policy_id: str | None
    policy_version: str | None
    rules: list[Rule]
    overrides: list[Rule]
    applied_at: Timestamp | None


class OverriddenPolicy(AgentPolicy, kw_only=True):
    warnings: list[str]


class AgentRollout(Wire):
    agent_id: str
    hostname: str
    status: str
    state: RolloutState
    error: str | None


class PolicyShare(Wire):
    """So many agents, and the policy that they get. Its fields are null for those with none."""

    policy_id: str | None
    version: str | None
    name: str | None
    agents: int


class Rollout(Wire, kw_only=True):
    """Of the agents that get the policy now. `fetched` includes those that went further.

    `fallbacks` are what they would get if it were withdrawn.
    """

    policy_id: str
    version: str
    targeted: int
    fetched: int
    confirmed: int
    failed: int
    agents: list[AgentRollout]
    pagination: Pagination
    fallbacks: list[PolicyShare] = []


class PolicyCreated(Event):
    NAME = "policy_created"
    policy_id: str
    version: str
    rule_count: int


class PolicyWithdrawn(Event):
    NAME = "policy_withdrawn"
    policy_id: str
    version: str


class OverridesChanged(Event):
    NAME = "overrides_changed"
    agent_id: str
    rule_count: int
