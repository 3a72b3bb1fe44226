"""What a log would have caused under the starter rules, by its own times."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from vedette_agent import policy
from vedette_agent.blocking.host_rules import HostRules
from vedette_agent.blocking.protection_state import ProtectionState
from vedette_agent.logs.analysis import Analysis
from vedette_agent.logs.reader import Reader
from vedette_agent.logs.source import Message, lines
from vedette_agent.parsers import syslog
from vedette_agent.parsers.library import Library
from vedette_schema import starter_rules
from vedette_schema.attacks import SIGN_IN
from vedette_schema.blocks import HostBlock
from vedette_schema.fleet import AgentEvent
from vedette_schema.policies import AgentPolicy
from vedette_schema.thresholds import network_of
from vedette_schema.wire import Timestamp

# What fleet would say to spare. Its source is too large a package for the agent, so this is a
# copy, which a test keeps equal.
PROTECTED = Path(__file__).with_name("protected.txt")


class Outcome(NamedTuple):
    lines: int
    kind: str
    events: dict[str, Counter[str]]  # each address's threats, by type
    blocks: dict[str, HostBlock]  # each address's first
    unnamed_proxies: set[str]
    undated: int  # the events whose lines have no time that can be read


def replay(
    log: Iterable[str], library: Library, proxies: Sequence[str], never_block: Sequence[str]
) -> Outcome:
    reader, analysis = Reader("", library, is_named=True), Analysis(proxies)
    events: list[AgentEvent] = []
    count, now = 0, time.time()
    for text in log:
        count += 1
        # Files that were joined may each begin with a byte order mark.
        whole = text.removeprefix("\ufeff").strip() + "\n"
        messages = [_message(line, now) for _, line in lines(whole.encode(), 0)]
        events += analysis.read(reader, messages, None)[1]
    threats: dict[str, Counter[str]] = {}
    for event in events:
        if event.type != SIGN_IN:
            address = event.details.get("sourceIp") or event.details["proxyIp"]
            threats.setdefault(address, Counter())[event.type] += 1
    unnamed = {each.details["proxyIp"] for each in events if "proxyIp" in each.details}
    undated = sum(each.timestamp == Timestamp.of(now) for each in events)
    made = _blocks(events, [*proxies, *never_block])
    found = {each: made.get(each) or made.get(network_of(each) or "") for each in threats}
    blocks = {address: block for address, block in found.items() if block}
    return Outcome(count, reader.kind, threats, blocks, unnamed, undated)


def _message(line: str, now: float) -> Message:
    at, program, pid, text = syslog.split(line, now)
    return Message("", now if at is None else at, program, pid, text, line)


def _blocks(events: list[AgentEvent], spared: list[str]) -> dict[str, HostBlock]:
    starter = AgentPolicy(
        agent_id="",
        policy_id=None,
        policy_version=None,
        rules=starter_rules.RULES,
        overrides=[],
        applied_at=None,
    )
    state = ProtectionState(policy.plan(starter), protected=PROTECTED.read_text().split())
    rules = HostRules(state, lambda: None)
    rules.spare(spared)
    # No block is ever ended here, since only whether an address gets one matters.
    for event in sorted(events, key=_time):
        rules.count(event, _time(event), listed=False, vouch=True)
    return state.own_blocks


def _time(event: AgentEvent) -> float:
    return event.timestamp.timestamp() if event.timestamp else 0
