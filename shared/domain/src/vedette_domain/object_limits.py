"""Limits on free-form objects, such as `metadata` and `details`."""

import itertools
import re
from typing import Any

import msgspec

from vedette_domain.settings import DomainSettings
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_schema.wire import Object, encode

_KEPT_TEXT = 256
_EXPONENT = re.compile(rb"e[+-]?([0-9]{1,3})(?:[,\]}]|\Z)")


class ObjectLimit(msgspec.Struct, frozen=True):
    size: int
    depth: int

    @classmethod
    def of(cls, settings: DomainSettings, *, trusted: bool) -> "ObjectLimit":
        size = settings.max_object_bytes if trusted else settings.max_untrusted_object_bytes
        return cls(size, settings.max_object_depth)

    def check(self, value: Object | None, field: str) -> Object:
        """Refuse an object past the limit."""
        if value and (excess := self._excess(value)):
            raise Invalid(f"{field}: {excess}")
        return value or {}

    def cut(self, value: Object) -> Object:
        """Shorten an object past the limit and mark it `truncated`.

        This is for data that attackers influence, where a refusal would make the sender retry its
        batch for ever. Small fields are kept first, since they hold the addresses and names.
        """
        if not self._excess(value):
            return value
        kept: Object = {}
        room = self.size - len(b'{"truncated":true}')
        flat = ((key, _flatten(item, self.depth - 1)) for key, item in value.items())
        for size, key, item in sorted(((_size(encode({k: v})), k, v) for k, v in flat)):
            if size > room and isinstance(item, str):
                item = item[: max(_KEPT_TEXT, room // 6)]
                size = _size(encode({key: item}))
            elif size > room and isinstance(item, list):
                sizes = itertools.accumulate(_size(encode(each)) + 1 for each in item)
                spare = room // 2 - len(encode({key: []}))
                item = item[: sum(1 for _ in itertools.takewhile(spare.__ge__, sizes))]
                size = _size(encode({key: item}))
            if size <= room:
                kept[key], room = item, room - size
        return kept | {"truncated": True}

    def _excess(self, value: Object) -> str | None:
        try:
            text = encode(value)
        except RecursionError:
            return f"is deeper than the limit of {self.depth} levels"
        if _size(text) > self.size:
            return f"is larger than the limit of {self.size} bytes"
        if (
            text.count(b"{") + text.count(b"[") > self.depth
            and _flatten(value, self.depth) != value
        ):
            return f"is deeper than the limit of {self.depth} levels"
        return None


def object_limit(call: Call) -> ObjectLimit:
    return ObjectLimit.of(call.runtime.part(DomainSettings), trusted=call.trusted)


def _size(text: bytes) -> int:
    """The size of JSON once stored. PostgreSQL writes a number such as 1e308 out in full."""
    return len(text) + sum(map(int, _EXPONENT.findall(text)))


def _flatten(value: Any, levels: int) -> Any:
    """The value with null in place of whatever lies deeper than `levels`."""
    if isinstance(value, dict):
        return {k: _flatten(item, levels - 1) for k, item in value.items()} if levels else None
    if isinstance(value, list):
        return [_flatten(item, levels - 1) for item in value] if levels else None
    return value
