"""Follows fleet: its agents' reports, which agents exist, and whose data it has erased."""

from collections.abc import Sequence
from itertools import groupby

from vedette_intel.agents import store
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions.retraction import withdraw
from vedette_intel.indicators.context import store as context
from vedette_intel.model import metadata, reputation
from vedette_intel.model.report import Report, Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.events.replica import Replica
from vedette_schema.events import (
    AgentReport,
    AgentsChanged,
    Event,
    OrganisationErased,
    ReportsShared,
    WithdrawalRequested,
)
from vedette_schema.indicators import canonical
from vedette_schema.wire import Timestamp, not_after

SOURCE = "guard-agent"


class FleetReplica(Replica):
    OWNER = "fleet"
    EVENTS = (ReportsShared, WithdrawalRequested, AgentsChanged, OrganisationErased)
    REPLAYS = True

    def __init__(self, recorder: ReportRecorder) -> None:
        self._recorder = recorder

    async def apply(self, tx: Transaction, events: Sequence[Event]) -> None:
        if agents := [a for each in events if isinstance(each, AgentsChanged) for a in each.agents]:
            await store.save(tx, agents)
        told = [each for each in events if not isinstance(each, AgentsChanged)]
        # Keep the order: a withdrawal must delete the reports before it, and no later ones.
        for _, run in groupby(told, type):
            await self._apply_run(tx, list(run))

    async def _apply_run(self, tx: Transaction, events: list[Event]) -> None:
        reports = [
            _report(shared, Reporter(each.agent_id, each.org_id, each.trust), tx.now)
            for each in events
            if isinstance(each, ReportsShared)
            for shared in each.reports
        ]
        if reports:
            await tx.flush()
            await self._recorder.record(tx, reports)
        for each in events:
            if isinstance(each, WithdrawalRequested):
                await tx.flush()
                await withdraw(tx, self._recorder.claims, each)
            elif isinstance(each, OrganisationErased):
                await context.begin_erasure(tx, each.org_id)

    async def clear(self, tx: Transaction) -> None:
        await store.clear(tx)


def _report(shared: AgentReport, reporter: Reporter, now: Timestamp) -> Report:
    weight = reputation.report_weight(reporter.trust, shared.severity, shared.confidence, SOURCE)
    return Report(
        indicator=canonical(shared.type, shared.value),
        reporter=reporter,
        source=SOURCE,
        at=not_after(now, shared.timestamp),
        weight=0 if shared.weightless else weight,
        severity=shared.severity,
        category=shared.category,
        metadata=metadata.tidy({"mitreId": shared.technique}, shared.category),
        context={"agentId": reporter.id},
    )
