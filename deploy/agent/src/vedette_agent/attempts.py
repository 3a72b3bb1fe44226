"""Counting each address's failures against the rules of scope host."""

from collections import OrderedDict, deque

from vedette_agent.policy import HostRule
from vedette_schema import ip

MAX_ADDRESSES = 50_000


class Attempts:
    def __init__(self, rules: list[HostRule]) -> None:
        self._rules = rules
        self._most = int(max((rule.threshold for rule in rules), default=0)) + 1
        self._times: OrderedDict[str, deque[float]] = OrderedDict()

    def count(self, address: str, now: float) -> float | None:
        """Until when the address should be blocked, if this failure earns it that."""
        times = self._times.setdefault(address, deque(maxlen=self._most))
        times.append(now)
        self._times.move_to_end(address)
        if len(self._times) > MAX_ADDRESSES:
            self._times.popitem(last=False)
        ends = (
            now + rule.duration
            for rule in self._rules
            if (rule.include_private or ip.is_public(address))
            and sum(time > now - rule.window for time in times) >= rule.threshold
        )
        return max(ends, default=None)
