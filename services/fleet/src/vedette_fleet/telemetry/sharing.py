"""Passes attackers and malware to intel. Nothing else about a host leaves fleet."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta

from vedette_domain.event_chunks import chunks
from vedette_fleet.enforcement.allowlist import store as allowlist
from vedette_fleet.enforcement.allowlist.rules import Allowlist
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.spared import store as spared
from vedette_fleet.records.attacks import store as attacks
from vedette_fleet.records.threats.mentions import Mentions
from vedette_fleet.records.threats.store import ThreatRow
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Organisation
from vedette_schema.attacks import (
    BLOCKLIST_HIT,
    BRUTE_FORCE,
    MALWARE_DETECTED,
    MATCH_KEYS,
    SUSPICIOUS_LOG,
    SUSPICIOUS_PROCESS,
    WEB_ATTACK,
)
from vedette_schema.events import AgentReport, ReportsShared
from vedette_schema.fleet import Agent
from vedette_schema.indicators import IndicatorType, is_public
from vedette_schema.intel import Category
from vedette_schema.wire import Timestamp

# An attack is forgotten after this long without activity, which is the half-life of intel's
# evidence.
ATTACKS_KEPT = timedelta(days=14)
_LOG_PRECISION = timedelta(seconds=1)
_MEANINGS: Mapping[str, tuple[Category | None, str | None]] = {
    BRUTE_FORCE: ("bruteforce", "T1110"),
    WEB_ATTACK: ("exploit", "T1190"),
    "port_scan": ("scanner", "T1595"),
    MALWARE_DETECTED: ("malware", None),
    "exploit_attempt": ("exploit", "T1190"),
    "privilege_escalation": ("exploit", "T1068"),
    "phishing": ("phishing", "T1566"),
}


async def share(
    tx: Transaction, agent: Agent, org: Organisation, events: list[tuple[ThreatRow, Mentions]]
) -> None:
    found = [
        (row.type, _report(kind, value, row, row.timestamp or tx.now))
        for row, mentions in events
        for kind, value in _shareable(row, mentions)
    ]
    by_reporter: defaultdict[str, list[AgentReport]] = defaultdict(list)
    lesser: list[AgentReport] = []
    for event_type, report in await _not_spared(tx, org.id, found) if found else []:
        is_lesser = event_type == WEB_ATTACK or (
            event_type == BRUTE_FORCE and report.severity in ("low", "medium")
        )
        (lesser if is_lesser else by_reporter[agent.reporter]).append(report)
    for reporter, report in await _confirmed_attacks(tx, agent, lesser) if lesser else []:
        by_reporter[reporter].append(report)
    for reporter, reports in by_reporter.items():
        for chunk in chunks(reports):
            tx.emit(
                ReportsShared(reporter, org.id, "sensor" if org.trusted else "community", chunk)
            )


def _shareable(row: ThreatRow, mentions: Mentions) -> list[tuple[IndicatorType, str]]:
    shared: list[tuple[IndicatorType, str]] = []
    if _only_matched_a_rule(row):
        return shared
    if row.attacker and is_public(row.attacker):
        shared.append(("ip", row.attacker))
    if row.type == MALWARE_DETECTED:
        shared += {(each.type, each.value) for each in mentions.others if each.type == "hash"}
    return shared


def _only_matched_a_rule(row: ThreatRow) -> bool:
    """Every host has the same rules and lists, so hosts that agree on a match confirm nothing."""
    if row.type == MALWARE_DETECTED:
        return any(key in row.details for key in MATCH_KEYS)
    return row.type in (SUSPICIOUS_LOG, SUSPICIOUS_PROCESS)


def _report(
    kind: IndicatorType, value: str, event: ThreatRow | attacks.Failure, at: Timestamp
) -> AgentReport:
    category, technique = _MEANINGS.get(event.type, (None, None))
    return AgentReport(
        type=kind,
        value=value,
        severity=event.severity,
        timestamp=at,
        confidence=event.confidence,
        category=category,
        technique=technique,
        # A hit was caused by the listing, so it must not count as evidence for it.
        weightless=event.type == BLOCKLIST_HIT,
    )


async def _not_spared(
    tx: Transaction, org_id: str, found: list[tuple[str, AgentReport]]
) -> list[tuple[str, AgentReport]]:
    """Drop reports of spared or allowlisted values, and those from before an unblocking."""
    addresses = list({report.value for _, report in found if report.type == "ip"})
    ours = {cover.address for cover in await spared.covers(tx, org_id, addresses, tx.now)}
    unblocked = await blocks.unblocked(tx, org_id, values=addresses)
    allowed = Allowlist(await allowlist.of(tx, org_id))
    return [
        (event_type, each)
        for event_type, each in found
        if each.value not in ours
        and not allowed.covers(each.type, each.value)
        and not (
            each.value in unblocked and unblocked[each.value] > each.timestamp + _LOG_PRECISION
        )
    ]


async def _confirmed_attacks(
    tx: Transaction, agent: Agent, lesser: list[AgentReport]
) -> list[tuple[str, AgentReport]]:
    """Pick the failed sign-ins and web attacks to share, each with the agent that reported it.

    A few may be typing errors or odd links, so they are held back until they add up to an attack.
    The earlier ones are then shared too.
    """
    await blocks.lock(tx, agent.org_id)  # so that each batch sees all before it
    attacking = set(
        await attacks.under_way(tx, agent.org_id, list({each.value for each in lesser}))
    )
    shared = [(agent.reporter, each) for each in lesser if each.value in attacking]
    latest_first = sorted(lesser, key=lambda each: each.timestamp, reverse=True)
    if earliest := {e.value: e.timestamp for e in latest_first if e.value not in attacking}:
        shared += [
            (each.reporter, _report("ip", each.attacker, each, each.timestamp))
            for each in await attacks.begin(tx, agent.org_id, agent.id, earliest)
        ]
    return shared
