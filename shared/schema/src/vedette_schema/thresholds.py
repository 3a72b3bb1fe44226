"""When a `block_ip` rule blocks, what, and for how long. Fleet and the agent share it."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from vedette_schema import durations, ip
from vedette_schema.attacks import BRUTE_FORCE
from vedette_schema.policies import BlockIpConfig, Threshold
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import Wire

PERMANENT = 36_500 * 86_400
# An attacker who returns within this time of a block's end is a repeat offender.
REMEMBERED_SECONDS = 30 * 86_400
# Outside global unicast, and in Teredo, a /64 is shared by strangers.
_HAS_SUBSCRIBERS = RangeSet.of(RangeSet.of(["2001::/32"]).cut("2000::/3"))


class Term(NamedTuple):
    """A rule's block that ran its full time."""

    start: float
    end: float


class BlockRule(Wire):
    """A rule with its durations in seconds. Agents store it."""

    threshold: Threshold
    window: int
    duration: int
    include_private: bool
    summary: str = "A rule of scope host"
    trigger: str = BRUTE_FORCE
    max_duration: int = 0

    @classmethod
    def of(cls, config: BlockIpConfig) -> Self:
        """Raises `ValueError` for a duration that cannot be read."""
        return cls(
            math.ceil(config.threshold),
            seconds(config.window),
            seconds(config.duration),
            config.include_private,
            config.summary,
            config.trigger or BRUTE_FORCE,
            seconds(config.max_duration) if config.max_duration else 0,
        )

    def covers(self, value: str) -> bool:
        return ip.is_public(value) or (self.include_private and ip.is_private(value))

    def length(self, previous: Term | None, now: float) -> int:
        """A repeat offender's block is twice as long as the last, up to the cap."""
        if previous is None or now - previous.end > REMEMBERED_SECONDS:
            return self.duration
        doubled = round(2 * (previous.end - previous.start))
        return max(self.duration, min(doubled, self.max_duration))


def reached(
    rules: Iterable[BlockRule], times: Sequence[float], now: float, factor: int = 1
) -> list[BlockRule]:
    """The rules whose thresholds, times `factor`, are reached. `times` are in rising order."""
    found = []
    for rule in rules:
        needed = math.ceil(rule.threshold) * factor
        if len(times) >= needed and times[-needed] > now - rule.window:
            found.append(rule)
    return found


def strictest(rules: Iterable[BlockRule], previous: Term | None, now: float) -> BlockRule:
    return max(rules, key=lambda rule: rule.length(previous, now))


def counted_as(address: str, holds_spared: Callable[[str], bool]) -> str:
    """The address, or in IPv6 its /64, unless that holds an address which must be spared."""
    network = network_of(address)
    return network if network and not holds_spared(network) else address


@lru_cache(maxsize=10_000)
def network_of(address: str) -> str | None:
    """The /64 of an IPv6 address, all of which one subscriber can use."""
    if ":" in address and _HAS_SUBSCRIBERS.overlaps(address):
        network = ip.normalise(f"{address}/64")
        return network if network and ip.is_public(network) else None
    return None


def seconds(text: str) -> int:
    if (text := text.lower()) == "permanent":
        return PERMANENT
    if (length := durations.seconds(text)) is None:
        raise ValueError(f"{text} is no duration")
    return min(length, PERMANENT)
