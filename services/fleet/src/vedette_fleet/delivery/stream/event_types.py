"""The names of the events that a stream or a channel can ask for."""

from vedette_schema import actions, approvals, blocks, channels, exposures, fleet, policies

EVENT_TYPES = frozenset(
    kind.NAME
    for kind in (
        *(fleet.Connected, fleet.Resync),
        *(fleet.AgentOnline, fleet.AgentOffline, fleet.AgentRetagged, fleet.AgentRestarted),
        *(fleet.ThreatsReported, fleet.CampaignMatch, fleet.BundleUpdated),
        *(approvals.ApprovalRequested, approvals.ApprovalDecided, exposures.ExposureFound),
        *(actions.ActionReported, actions.ActionOrdered),
        *(blocks.BlockCreated, blocks.BlockLifted, blocks.HostBlocksChanged),
        *(blocks.AddressUnblocked, channels.AlertTriggered),
        *(policies.PolicyCreated, policies.PolicyWithdrawn, policies.OverridesChanged),
    )
)
