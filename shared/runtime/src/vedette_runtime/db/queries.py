"""Running SQL with named parameters, and reading rows into structs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self, TypeVar

import msgspec
from psycopg import AsyncCursor, adapt, postgres
from psycopg.abc import Buffer
from psycopg.rows import AsyncRowFactory, class_row, scalar_row, tuple_row
from psycopg.types.json import Json, set_json_dumps, set_json_loads
from psycopg.types.string import TextLoader

from vedette_schema.wire import Collection, Pagination, Timestamp, encode

Row = TypeVar("Row")


class _TimestampLoader(adapt.Loader):
    def load(self, data: Buffer) -> Timestamp:
        return Timestamp.fromisoformat(str(data, "ascii"))


class _RawLoader(adapt.Loader):
    def load(self, data: Buffer) -> msgspec.Raw:
        return msgspec.Raw(bytes(data))


def _adapters() -> adapt.AdaptersMap:
    """Structs and dicts go in as JSON. `jsonb` comes out decoded, and `json` as it was stored."""
    adapters = adapt.AdaptersMap(postgres.adapters)
    set_json_dumps(encode, adapters)
    set_json_loads(msgspec.json.decode, adapters)
    adapters.register_loader("inet", TextLoader)
    adapters.register_loader("json", _RawLoader)
    adapters.register_loader("timestamptz", _TimestampLoader)
    return adapters


ADAPTERS = _adapters()


class Where:
    """The conditions of a query. One whose value is None is left out, for a better plan."""

    def __init__(self, *always: str, **params: Any) -> None:
        self._conditions = list(always)
        self.params = params

    def given(self, condition: str, **params: Any) -> Self:
        if all(value is not None for value in params.values()):
            self._conditions.append(f"({condition})")
            self.params |= params
        return self

    def equal(self, **columns: Any) -> Self:
        for column, value in columns.items():
            self.given(f"{column} = %({column})s", **{column: value})
        return self

    def __bool__(self) -> bool:
        return bool(self._conditions)

    def __str__(self) -> str:
        return " AND ".join(self._conditions) or "true"


class Window(msgspec.Struct, frozen=True):
    page: int
    limit: int

    @property
    def skip(self) -> int:
        return (self.page - 1) * self.limit

    def of(self, rows: list[Row], total: int) -> Collection[Row]:
        pages = -(-total // self.limit)
        return Collection(True, rows, Pagination(total, self.page, self.limit, pages))


def columns(row: type[msgspec.Struct], table: str = "") -> str:
    """A struct's fields as a column list. A prepared `SELECT *` breaks when a column is added."""
    return ", ".join(f"{table}.{name}".lstrip(".") for name in row.__struct_fields__)


def placeholders(row: type[msgspec.Struct]) -> str:
    return ", ".join(f"%({name})s" for name in row.__struct_fields__)


def records(rows: object) -> Json:
    """Many rows as one parameter, for `json_to_recordset`: far cheaper to send than arrays."""
    return Json(rows)


class Queries(ABC):
    """What both the pool and a transaction can do."""

    @abstractmethod
    async def run(
        self, sql: str, params: Mapping[str, Any], rows: AsyncRowFactory[Row]
    ) -> AsyncCursor[Row]:
        """Execute one statement. Every other method goes through this one."""

    async def all(self, row: type[Row], sql: str, /, **params: Any) -> list[Row]:
        return await (await self.run(sql, params, class_row(row))).fetchall()

    async def one(self, row: type[Row], sql: str, /, **params: Any) -> Row | None:
        return await (await self.run(sql, params, class_row(row))).fetchone()

    async def exactly(self, row: type[Row], sql: str, /, **params: Any) -> Row:
        (found,) = await self.all(row, sql, **params)
        return found

    async def values(self, sql: str, /, **params: Any) -> list[Any]:
        return await (await self.run(sql, params, scalar_row)).fetchall()

    async def value(self, sql: str, /, **params: Any) -> Any:
        return await (await self.run(sql, params, scalar_row)).fetchone()

    async def ranked(self, sql: str, /, **params: Any) -> dict[str, int]:
        """Rows of a key and a count, in their order. A null key is left out."""
        rows = await (await self.run(sql, params, tuple_row)).fetchall()
        return {key: count for key, count in rows if key is not None}

    async def execute(self, sql: str, /, **params: Any) -> int:
        """Returns the number of rows that the statement touched."""
        return (await self.run(sql, params, scalar_row)).rowcount

    async def page(
        self,
        row: type[Row],
        *,
        select: str,
        source: str,
        where: Where,
        order: str,
        window: Window,
        total: int | None = None,
        key: str | None = None,
    ) -> Collection[Row]:
        """One page of a collection. Give `total` where a counter already holds it.

        Give `key`, a unique column, where an index in this order has it: earlier pages are then
        skipped in the index, without reading their rows.
        """
        skip = window.skip
        if total is not None and skip > total:
            return window.of([], total)
        chosen = f"{where} ORDER BY {order} LIMIT %(limit)s OFFSET %(skip)s"
        if key and skip:
            keys = f"ARRAY(SELECT {key} FROM {source} WHERE {chosen})"
            chosen = f"{key} = ANY({keys}) ORDER BY {order}"
        rows = await self.all(
            row,
            f"SELECT {select} FROM {source} WHERE {chosen}",
            **where.params,
            limit=window.limit,
            skip=skip,
        )
        if total is None and len(rows) < window.limit and (rows or not skip):
            total = skip + len(rows)
        if total is None:
            total = await self.value(f"SELECT count(*) FROM {source} WHERE {where}", **where.params)
        return window.of(rows, total)

    async def total(self, name: str, key: str | None = None) -> int:
        """One counter, or the sum of all under a name."""
        where = Where().equal(name=name, key=key)
        sql = f"SELECT coalesce(sum(value), 0)::bigint FROM counters WHERE {where}"
        return int(await self.value(sql, **where.params))
