"""Sends many rows as JSON. A column with the same value in all of them is sent only once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from psycopg.types.json import Jsonb

from vedette_schema.wire import encode


def rows_of(table: str) -> str:
    """SQL for the rows that `batch` sends. A column that they lack is null."""
    alike = f"jsonb_populate_record(NULL::{table}, %(alike)s)"
    return f"jsonb_populate_recordset({alike}, %(rows)s)"


def batch(rows: Sequence[msgspec.Struct]) -> dict[str, Jsonb]:
    """The parameters of `rows_of`, from structs of one kind whose fields are named as columns."""
    alike, varying = {}, {}
    for name, column in zip(
        rows[0].__struct_fields__ if rows else (),
        zip(*map(msgspec.structs.astuple, rows), strict=True),
        strict=True,
    ):
        if _is_uniform(column):
            alike[name] = column[0]
        else:
            varying[name] = column
    own = list(map(_struct_of(*varying), *varying.values())) if varying else [{}] * len(rows)
    return {"alike": Jsonb(alike), "rows": Jsonb(own)}


@lru_cache(maxsize=256)
def _struct_of(*names: str) -> type[Any]:
    """A struct for each row is several times quicker to make than a dict."""
    return msgspec.defstruct("Row", names, gc=False)


def _is_uniform(column: tuple[Any, ...]) -> bool:
    first = column[0]
    if first != column[-1] or column.count(first) < len(column):
        return False
    # Python takes {"a": 1} and {"a": True} as equal, so containers are compared as JSON.
    return not isinstance(first, dict | list) or encode(column) == encode([first] * len(column))
