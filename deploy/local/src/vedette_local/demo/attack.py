"""One host is attacked, every host blocks the attacker, and the block is lifted."""

from collections.abc import Iterator

from vedette_client import Vedette
from vedette_local.demo.agents import DemoAgent
from vedette_local.demo.timeouts import Stalled, wait_for
from vedette_schema.blocks import Block
from vedette_schema.fleet import AgentEvent
from vedette_schema.policies import NewPolicy, Policy, PublishedPolicy, Rule

POLICY = "Demo: block brute force everywhere"
TRIGGER = "brute_force"
THRESHOLD = 5


def play(vedette: Vedette, agents: list[DemoAgent]) -> Iterator[str]:
    """Play it step by step, yielding a line to print after each."""
    victim, latecomer = agents[0], agents[-1]
    earlier = {block.id for block in vedette.blocks.all()}
    # A new address each run, because the last run's events may still be in the rule's window.
    attacker = f"203.0.113.{len(earlier) % 254 + 1}"
    _publish_policy(vedette)
    yield ""
    yield f"1. The policy: {THRESHOLD} {TRIGGER} events from an address block it on every host."

    victim.report([AgentEvent(TRIGGER, "high", {"sourceIp": attacker, "demo": True})] * THRESHOLD)
    yield f"2. {attacker} guesses passwords on {victim.hostname}, which reports {THRESHOLD} events."

    block = wait_for("the block", lambda: _new_block(vedette, attacker, earlier))
    if block.status != "active":
        raise Stalled(f"the block of {attacker} is {block.status}: {block.outcome}")
    yield f"3. Fleet blocks {attacker} for the whole organisation ({block.id})."
    for agent in agents:
        _catch_up(agent, attacker, blocked=True)
        yield f"   {agent.hostname} blocks it."
    yield _receipt(vedette, block, "blocked")

    vedette.blocks.lift(block.id)
    yield f"4. It was a false alarm, so the block is lifted while {latecomer.hostname} is away."
    for agent in agents[:-1]:
        _catch_up(agent, attacker, blocked=False)
    yield _receipt(vedette, block, "lifted")

    _catch_up(latecomer, attacker, blocked=False)
    yield f"5. {latecomer.hostname} comes back and catches up."
    yield _receipt(vedette, block, "lifted")


def _publish_policy(vedette: Vedette) -> None:
    fleet = vedette.connection("fleet")
    if all(policy.name != POLICY for policy in fleet.get_all("/api/policy", Policy)):
        rule = Rule("block_ip", {"scope": "fleet", "trigger": TRIGGER, "threshold": THRESHOLD})
        fleet.post("/api/policy", NewPolicy(POLICY, [rule]), PublishedPolicy, repeat="never")


def _new_block(vedette: Vedette, attacker: str, earlier: set[str]) -> Block | None:
    new = (block for block in vedette.blocks.all() if block.id not in earlier)
    return next((block for block in new if block.value == attacker), None)


def _catch_up(agent: DemoAgent, attacker: str, *, blocked: bool) -> None:
    wait_for(f"the update of {agent.hostname}", lambda: agent.blocks(attacker) == blocked)
    agent.confirm()


def _receipt(vedette: Vedette, block: Block, state: str) -> str:
    receipt = wait_for("the receipt", lambda: vedette.blocks.get(block.id).receipt)
    line = f"   Receipt: {state} on {receipt.confirmed} of {receipt.total}"
    waiting = ", ".join(agent.hostname for agent in receipt.waiting)
    return f"{line}; waiting for {waiting}." if waiting else f"{line}."
