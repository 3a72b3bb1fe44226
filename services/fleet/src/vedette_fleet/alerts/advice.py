"""Warns of alert rules that will not tell whom their author expects."""

from vedette_fleet.channels import store as channels
from vedette_fleet.policies.rules import configs
from vedette_runtime.db.queries import Queries
from vedette_schema.policies import AlertThresholdConfig, Policy


async def alert_warnings(db: Queries, policy: Policy) -> list[str]:
    enabled = [rule for rule in policy.rules if rule.enabled]
    alerts = configs(enabled, "alert_threshold", AlertThresholdConfig)
    named = {name for alert in alerts for name in alert.notify_channels}
    unknown = named.difference(await channels.names(db, policy.org_id)) if named else set()
    warnings = [
        f'No channel is named "{name}". Create it with POST /api/channels, or it gets no alerts.'
        for name in sorted(unknown)
    ]
    if any(alert.count_per_hour is None for alert in alerts):
        warnings.append("An alert_threshold rule has no countPerHour, so it never fires.")
    return warnings
