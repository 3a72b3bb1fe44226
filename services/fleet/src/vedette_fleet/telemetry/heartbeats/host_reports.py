"""Validates and stores the state of a host, which a heartbeat may carry."""

import hashlib
from collections import Counter

from msgspec.structs import asdict, replace

from vedette_fleet.enforcement.spared import store as spared
from vedette_fleet.telemetry.heartbeats import store
from vedette_fleet.telemetry.heartbeats.identity import next_holder
from vedette_fleet.telemetry.heartbeats.store import HostReport
from vedette_fleet.visibility import about_agent
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid
from vedette_schema import ip
from vedette_schema.addresses import SparedKind
from vedette_schema.fleet import AgentRestarted, Capabilities, HostState, RuleCount
from vedette_schema.wire import encode

_LONGEST_TEXT = 1000
_LONGEST_LOG = 200
_LONGEST_REASON = 100


def checked(host: HostState) -> HostReport:
    """Normalise the addresses, cut long texts, and add a digest by which to notice changes."""
    state = replace(
        host,
        addresses=_canonical(host.addresses, "host.addresses", ranges=False),
        never_block=_canonical(host.never_block, "host.neverBlock", ranges=True),
        enforcement_error=host.enforcement_error and host.enforcement_error[:_LONGEST_TEXT],
        watch_error=host.watch_error and host.watch_error[:_LONGEST_TEXT],
        problems=[each[:_LONGEST_TEXT] for each in host.problems],
        capabilities=host.capabilities and _shortened(host.capabilities),
    )
    lasting = encode(replace(state, beat=0, nonce=None))
    return HostReport(state, hashlib.blake2b(lasting, digest_size=12).hexdigest())


def _shortened(capabilities: Capabilities) -> Capabilities:
    rules = {}
    for family, count in capabilities.rules.items():
        skipped = Counter[str]()
        for reason, number in count.skipped.items():
            skipped[_plain(reason, _LONGEST_REASON)] += number
        rules[family] = RuleCount(count.loaded, skipped)
    logs = [_plain(each, _LONGEST_LOG) for each in capabilities.logs]
    return replace(capabilities, logs=logs, rules=rules)


def _plain(text: str, longest: int) -> str:
    """Cut the text, and replace controls and direction marks, which a file's name may hold."""
    text = text[:longest]
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)


def _canonical(values: list[str], field: str, *, ranges: bool) -> list[str]:
    found = set()
    for index, text in enumerate(values):
        value = ip.normalise(text.partition("%")[0])
        if value is None or ("/" in value and not ranges):
            raise Invalid(f"{field}[{index}]: expected an IP address{' or range' * ranges}")
        found.add(value)
    return sorted(found)


async def take(
    tx: Transaction, reports: list[tuple[str, str | None, HostReport | None]]
) -> list[HostReport]:
    """Store the reports, each given with its agent and the organisation that it must be in.

    Returns those that came from a clone of the agent's machine, which are not stored.
    """
    agents = {each.id: each for each in await store.lock(tx, [each[0] for each in reports])}
    accepted, clones = {}, []
    for agent_id, within, host in reports:
        agent = agents.get(agent_id)
        if host is None or agent is None or within not in (None, agent.org_id):
            continue
        if (holder := next_holder(agent, host.state)) is None:
            clones.append(host)
            continue
        hostname = host.state.hostname or agent.hostname
        if agent.instance not in (None, holder.instance):
            # A restart looks the same as a clone starting elsewhere. If the earlier process still
            # runs, this event makes it send a heartbeat at once, which exposes the clone.
            tx.emit(AgentRestarted(agent_id, hostname), about_agent(agent.org_id, agent_id))
        agents[agent_id] = replace(agent, **asdict(holder) | {"hostname": hostname})
        accepted[agent_id] = agents[agent_id], host
    if accepted:
        await store.save(tx, list(accepted.values()))
    return clones


async def spare_addresses(tx: Transaction, agent_ids: list[str]) -> None:
    """Bring the spared addresses in step with the rows of these agents."""
    rows = set()
    for agent in await store.addresses(tx, agent_ids):
        rows |= spared_rows(agent.id, agent.org_id, "own", agent.own)
        rows |= spared_rows(agent.id, agent.org_id, "never_block", agent.never_block)
    await spared.replace_hosts(tx, agent_ids, rows)


def spared_rows(
    agent_id: str, org_id: str, kind: SparedKind, values: list[str]
) -> set[spared.SparedRow]:
    return {
        spared.SparedRow(agent_id, org_id, kind, value)
        for value in map(ip.normalise, values)
        if value and _needs_sparing(value)
    }


def _needs_sparing(value: str) -> bool:
    """Whether to record a value as spared.

    Special addresses need no record, as they are never blocked. Very wide public ranges are
    ignored, so that one host cannot exempt much of the internet for the whole organisation.
    """
    if prefix := value.partition("/")[2]:
        return int(prefix) >= (16 if ":" in value else 8) or ip.is_private(value)
    return ip.is_public(value) or ip.is_private(value)
