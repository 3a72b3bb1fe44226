"""Each address's recent failures on this host."""

from collections import OrderedDict, deque
from typing import NamedTuple

MAX_ADDRESSES = 50_000


class _Failure(NamedTuple):
    at: float
    user: str


class Attempts:
    def __init__(self) -> None:
        self._failures: OrderedDict[str, deque[_Failure]] = OrderedDict()

    def add(self, address: str, user: str, at: float, keep: int) -> None:
        failures = self._failures.setdefault(address, deque())
        failures.append(_Failure(at, user))
        while len(failures) > keep:
            failures.popleft()
        self._failures.move_to_end(address)
        if len(self._failures) > MAX_ADDRESSES:
            self._failures.popitem(last=False)

    def times(self, address: str) -> list[float]:
        return sorted(each.at for each in self._failures.get(address, ()))

    def has_reached(self, address: str, threshold: int, since: float) -> bool:
        failures = self._failures.get(address, ())
        return len(failures) >= threshold and sum(each.at > since for each in failures) >= threshold

    def clear_user(self, address: str, user: str) -> None:
        if failures := self._failures.get(address):
            self._failures[address] = deque(each for each in failures if each.user != user)

    def clear(self, address: str, before: float) -> None:
        failures = self._failures.pop(address, ())
        if later := deque(each for each in failures if each.at >= before):
            self._failures[address] = later
