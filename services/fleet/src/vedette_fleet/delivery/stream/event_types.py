"""The events that a stream or a channel can ask for."""

from vedette_schema import actions, approvals, blocks, channels, exposures, fleet, policies
from vedette_schema.events import Event

EVENTS: tuple[type[Event], ...] = (
    *(fleet.Connected, fleet.Resync),
    *(fleet.AgentOnline, fleet.AgentOffline, fleet.AgentRetagged, fleet.AgentRestarted),
    *(fleet.ThreatsReported, fleet.SuspiciousSignIn, fleet.CampaignMatch, fleet.BundleUpdated),
    *(approvals.ApprovalRequested, approvals.ApprovalDecided, exposures.ExposureFound),
    *(actions.ActionReported, actions.ActionOrdered),
    *(blocks.BlockCreated, blocks.BlockLifted, blocks.HostBlocksChanged),
    *(blocks.AddressUnblocked, channels.AlertTriggered),
    *(policies.PolicyCreated, policies.PolicyWithdrawn, policies.OverridesChanged),
)
EVENT_TYPES = frozenset(kind.NAME for kind in EVENTS)
