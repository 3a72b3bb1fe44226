"""Whether the details of an approval or an action would disclose a marked entry."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from vedette_fleet.records.marked import store
from vedette_runtime.db.queries import Queries
from vedette_schema.attacks import BLOCKLIST_HIT, MALWARE_DETECTED
from vedette_schema.indicators import InvalidIndicator, identify
from vedette_schema.wire import Object

_MOST_TEXTS = 100


async def reveal_an_entry(db: Queries, org_id: str, trigger: str | None, details: Object) -> bool:
    """Only a response to a list's match can. Agents choose the keys, so any text may name it."""
    if trigger not in (BLOCKLIST_HIT, MALWARE_DETECTED):
        return False
    named = []
    for text in islice(_texts(details), _MOST_TEXTS):
        with suppress(InvalidIndicator):
            named.append(identify(text))
    return bool(await store.unpublished_among(db, org_id, named))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
