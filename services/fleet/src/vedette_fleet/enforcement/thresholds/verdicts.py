"""What the rules make of one attacker's events. Enforcing and previewing both ask here. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from vedette_fleet.enforcement.policies.rules import configs
from vedette_schema.attacks import BLOCKLIST_HIT, KNOWN_FACTOR
from vedette_schema.blocks import BlockScope
from vedette_schema.policies import BlockIpConfig, Rule
from vedette_schema.thresholds import BlockRule, Term, reached, strictest

# So that one broken or stolen agent cannot fill every firewall.
MOST_AN_HOUR = 100
_PRIVATE = "It is private, and the rule does not say includePrivate."


class Track(NamedTuple):
    """Rules of one track share their blocks, and those of another track do not disturb them."""

    scope: BlockScope
    simulated: bool


ENFORCED = Track("fleet", simulated=False)


class Objection(NamedTuple):
    """Why an address is spared. One that is only known can still be blocked."""

    reason: str
    is_known: bool = False


class Verdict(NamedTuple):
    rule: BlockRule
    seconds: int
    withheld: str | None = None

    @property
    def weight(self) -> tuple[bool, int]:
        """Of two verdicts on one attacker, the heavier holds."""
        return self.withheld is None, self.seconds


def by_track(rules: list[Rule]) -> dict[Track, dict[str, list[BlockRule]]]:
    """The enabled `block_ip` rules of each track, by trigger."""
    found: dict[Track, dict[str, list[BlockRule]]] = defaultdict(lambda: defaultdict(list))
    for each in rules:
        for config in configs([each], "block_ip", BlockIpConfig) if each.enabled else ():
            # A fleet rule needs a trigger, and a host refuses to block what is listed already.
            if config.trigger != (BLOCKLIST_HIT if config.scope == "host" else None):
                rule = BlockRule.of(config)
                found[Track(config.scope, each.simulates)][rule.trigger].append(rule)
    return {track: dict(triggers) for track, triggers in found.items()}


def judge(
    value: str,
    rules: list[BlockRule],
    objection: Objection | None,
    on_this_host: Callable[[], Sequence[float]],
    previous: Term | None,
    now: float,
) -> Verdict:
    """`rules` are those whose thresholds the attacker has reached."""
    holding = [each for each in rules if each.covers(value)]
    if objection:
        times = on_this_host() if objection.is_known else ()
        holding = reached(holding, times, now, KNOWN_FACTOR)
    rule = strictest(holding or rules, previous, now)
    withheld = None if holding else objection.reason if objection else _PRIVATE
    return Verdict(rule, rule.length(previous, now), withheld)
