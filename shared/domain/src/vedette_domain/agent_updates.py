"""Agents' updates, which intel and fleet both serve, each from its own tables."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from psycopg.rows import class_row

from vedette_domain.documents import Document
from vedette_domain.long_list import LongList
from vedette_domain.settings import DomainSettings
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.concurrency.yielding import give_way
from vedette_runtime.db.queries import Queries
from vedette_runtime.settings import MIB, about
from vedette_runtime.web.call import Call
from vedette_schema.feeds import (
    FAMILIES,
    AgentConfig,
    AgentUpdate,
    Blocklists,
    Family,
    FamilyUpdate,
    RuleFile,
)
from vedette_schema.versions import version
from vedette_schema.wire import Success, Timestamp, Wire, encode

_LINES_IN_A_PIECE = 4000
_PIECES_AT_ONCE = 10


class BundleSettings(DomainSettings, kw_only=True, frozen=True):
    heartbeat_ms: Annotated[
        int, about("The agents' heartbeat interval.", least=100, env="MANAGER_HEARTBEAT_TIMEOUT_MS")
    ] = 60_000
    agent_log_level: Annotated[
        Literal["debug", "info", "warning", "error"], about("What agents are told to log.")
    ] = "info"
    feed_cache_bytes: Annotated[int, about("For each kind of built feed, per worker.", least=1)] = (
        64 * MIB
    )

    @property
    def heartbeat_seconds(self) -> float:
        """A whole number where it can be, for agents that read it as an integer."""
        seconds, rest = divmod(self.heartbeat_ms, 1000)
        return self.heartbeat_ms / 1000 if rest else seconds

    @property
    def agent_config(self) -> AgentConfig:
        return AgentConfig(self.heartbeat_seconds, self.agent_log_level)


@lru_cache(maxsize=16)  # it is called for every heartbeat
class RuleRow(msgspec.Struct):
    family: Family
    id: str
    name: str
    content: str | None
    added: bool


class Lines(msgspec.Struct):
    """Values joined by newlines, which PostgreSQL does faster than the event loop could."""

    type: str
    listed: bool
    lines: str


class Additions(msgspec.Struct):
    """What becomes an update's `iocs`. In a full update, that is all that is listed."""

    ip: LongList
    domain: LongList
    hash: LongList


class Contents(msgspec.Struct):
    rules: list[RuleRow]
    lines: list[Lines]
    # The served parts of ranges that were cut around protected addresses. A part must not be sent
    # as removed, even if an entry with the same value has just been unlisted.
    pieces: list[str]

    def families(self) -> dict[Family, FamilyUpdate]:
        updates = {family: FamilyUpdate(0, 0, 0, [], []) for family in FAMILIES}
        for rule in self.rules:
            update = updates[rule.family]
            if rule.content is None:
                update.removed += 1
                update.removed_ids.append(rule.id)
            else:
                update.added += rule.added
                update.updated += not rule.added
                update.files.append(RuleFile(rule.id, rule.name, rule.content))
        return updates

    def additions(self) -> Additions:
        return Additions(*self._lists(listed=True))

    def removals(self) -> Blocklists:
        addresses, domains, hashes = self._lists(listed=False)
        addresses.drop(set(self.pieces).__contains__)
        return Blocklists(list(addresses), list(domains), list(hashes))

    def _lists(self, *, listed: bool) -> list[LongList]:
        return [
            LongList(e.lines for e in self.lines if (e.type, e.listed) == (kind, listed))
            for kind in ("ip", "domain", "hash")
        ]


async def _read(db: Queries, entries: str, since: Timestamp | None) -> Contents:
    """Everything, or what changed after `since`.

    `entries` names a table or view with type, value, listed, pieces and listing_at. The rules
    are in a table `rules`, whose deleted rows have no content.
    """
    rules = await db.all(
        RuleRow,
        f"""SELECT family, id, name, content, coalesce(added_at > %(since)s, true) AS added
            FROM rules WHERE {"changed_at > %(since)s" if since else "content IS NOT NULL"}
            ORDER BY family, id""",
        since=since,
    )
    lines = await _read_lines(db, entries, since)
    sql = f"SELECT unnest(pieces) FROM {entries} WHERE pieces IS NOT NULL AND listed"
    return Contents(rules, lines, await db.values(sql) if since else [])


async def _read_lines(db: Queries, entries: str, since: Timestamp | None) -> list[Lines]:
    """In pieces, because a connection keeps a buffer as large as the largest row that it read."""
    cursor = await db.run(
        rf"""SELECT type, listed, string_agg(line, E'\n' ORDER BY place) AS lines
             FROM (SELECT type, listed, row_number() OVER (ORDER BY value COLLATE "C") AS place,
                       coalesce(CASE WHEN listed THEN array_to_string(pieces, E'\n') END, value)
                           AS line
                   FROM {entries} WHERE {"listing_at > %(since)s" if since else "listed"}
                       AND type IN ('ip', 'domain', 'hash')) placed
             GROUP BY place / {_LINES_IN_A_PIECE}, type, listed
             ORDER BY place / {_LINES_IN_A_PIECE}""",
        {"since": since},
        class_row(Lines),
    )
    lines = await cursor.fetchmany(_PIECES_AT_ONCE)
    while len(lines) < cursor.rowcount:
        await give_way()
        lines += await cursor.fetchmany(_PIECES_AT_ONCE)
    return lines


def _encoded(update: AgentUpdate, added: Additions) -> bytes:
    """The answer, with `added` as its `iocs`. One call to encode it all would stall the loop."""
    gap: Any = msgspec.Raw(b"\0")  # a byte that JSON never holds
    update.iocs = Blocklists(gap, gap, gap)
    first, *others = encode(Success(True, update)).split(b"\0")
    parts = [first]
    for values, following in zip((added.ip, added.domain, added.hash), others, strict=True):
        parts += [*values.json(), following]
    return b"".join(parts)


class UpdateQuery(Wire):
    current_version: str | None = None
    agent_id: str | None = None


class Span(msgspec.Struct, frozen=True):
    """From the version that an agent holds, or from nothing, to the present one."""

    since: Timestamp | None
    until: Timestamp
    stale_since: Timestamp | None = None
    org_id: str | None = None  # set where the organisation has versions of its own
    reader: Queries | None = None  # set where the organisation also sees its marked entries


Adjust = Callable[[AgentUpdate, Additions], None]
# Reads an organisation's own additions and removals, and returns a function that applies them.
Overlay = Callable[[Queries, Span], Awaitable[Adjust]]


class Bundles:
    """Builds an update once for all the agents that hold the same version."""

    def __init__(
        self, db: Queries, entries: str, settings: BundleSettings, overlay: Overlay | None = None
    ) -> None:
        self._overlay = overlay
        self._db = db
        self._entries = entries
        self._config = settings.agent_config
        # Deltas have their own queue, so a new block never waits for a whole list or a slow query.
        self._deltas = FairQueue("updates", places=4, share=2)
        self._cache = Cache(
            self._build, lambda _: 0, settings.feed_cache_bytes, lambda built: built.size
        )

    async def get(self, span: Span, call: Call) -> Document:
        queue = self._deltas if span.since else call.runtime.builds
        return await self._cache.get(span, (call, queue))

    async def _build(self, span: Span) -> Document:
        """The contents may be newer than the version. That is safe: the next delta repeats them."""
        contents = await _read(span.reader or self._db, self._entries, span.since)
        adjust = await self._overlay(self._db, span) if self._overlay else None

        def render() -> Document:
            update = AgentUpdate(
                version(span.until),
                span.since is None,
                contents.families(),
                Blocklists([], [], []),
                contents.removals(),
                self._config,
                span.stale_since,
            )
            added = contents.additions()
            contents.lines.clear()  # so that what the overlay rewrites is not held twice
            if adjust:
                adjust(update, added)
            return Document.of(_encoded(update, added), "application/json")

        return await asyncio.to_thread(render)
