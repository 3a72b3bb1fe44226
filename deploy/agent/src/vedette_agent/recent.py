"""A dictionary that stays small, however many addresses an attacker has."""

from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")
MAX_KEYS = 10_000


class Recent(OrderedDict[K, V]):
    """Drops the key that was set longest ago."""

    def __init__(self, size: int = MAX_KEYS) -> None:
        super().__init__()
        self._size = size

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > self._size:
            self.popitem(last=False)
