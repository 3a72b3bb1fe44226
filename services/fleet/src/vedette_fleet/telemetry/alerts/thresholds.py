"""Fires an alert when an organisation's events of the last hour reach a rule's threshold."""

import hashlib
import math
from datetime import timedelta

from vedette_fleet.enforcement.policies.rules import configs
from vedette_fleet.telemetry.alerts import store
from vedette_runtime.db.transaction import Transaction
from vedette_schema.channels import AlertTriggered
from vedette_schema.events import Audience
from vedette_schema.fleet import Agent
from vedette_schema.policies import AlertThresholdConfig, Rule
from vedette_schema.wire import SEVERITIES, Severity, encode

_WINDOW = timedelta(hours=1)


async def check(tx: Transaction, agent: Agent, rules: list[Rule], worst: Severity) -> None:
    """Fire the alerts that a stored batch triggers. `worst` is the highest severity in it."""
    for config in configs(rules, "alert_threshold", AlertThresholdConfig):
        severities = list(SEVERITIES[SEVERITIES.index(config.severity or "low") :])
        if config.count_per_hour and worst in severities:
            channels = sorted(set(config.notify_channels))
            await _check_one(tx, agent, severities, math.ceil(config.count_per_hour), channels)


async def _check_one(
    tx: Transaction, agent: Agent, severities: list[Severity], threshold: int, channels: list[str]
) -> None:
    org_id, since, least = agent.org_id, tx.now - _WINDOW, severities[0]
    # Held until the commit, so that of two simultaneous batches the later counts both.
    await tx.lock(f"alerts:{org_id}")
    # Find the oldest event needed to reach the threshold. The count stays at or above the threshold
    # until that event leaves the window.
    oldest = await store.nth_newest(tx, org_id, severities, since, threshold)
    if oldest is None:
        return
    # A rule is identified by its content, so that publishing it again does not repeat the alert.
    rule = hashlib.sha256(encode([least, threshold, channels])).hexdigest()
    if not await store.stay_above(tx, org_id, rule, oldest + _WINDOW):
        count = await store.count(tx, org_id, severities, since)
        alert = AlertTriggered(least, threshold, count, channels, agent.id, agent.hostname)
        tx.emit(alert, Audience(org_id))
