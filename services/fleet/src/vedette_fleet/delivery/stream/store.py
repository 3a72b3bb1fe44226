"""SQL for replaying the stream from the log."""

import msgspec

from vedette_fleet.delivery.stream.audience import MARKED_EVENTS, Viewpoint
from vedette_runtime.db.queries import Queries, Where
from vedette_schema.wire import Timestamp

_NOT_WITHHELD = "type <> ALL(%(marked)s) OR audience->>'orgId' = %(marked_org)s"


class MissedEvent(msgspec.Struct):
    seq: int
    at: Timestamp
    type: str
    audience: msgspec.Raw
    body: msgspec.Raw


async def entry_at(db: Queries, at: Timestamp) -> int | None:
    """The number of the entry made at this time. The log begins with 0, at the epoch."""
    seq: int | None = await db.value(
        """SELECT seq FROM log WHERE at = %(at)s UNION SELECT seq FROM log_head WHERE at = %(at)s
           UNION SELECT 0 WHERE %(at)s = 'epoch'::timestamptz""",
        at=at,
    )
    return seq


async def last_time(db: Queries, until: int, view: Viewpoint) -> Timestamp:
    """The time of the latest entry up to `until`, skipping marked ones hidden from the viewer."""
    at: Timestamp = await db.value(
        f"""SELECT coalesce(
                (SELECT at FROM log WHERE seq <= %(until)s AND ({_NOT_WITHHELD})
                 ORDER BY seq DESC LIMIT 1),
                (SELECT at FROM log_head WHERE seq = %(until)s AND NOT EXISTS (SELECT FROM log)),
                'epoch')""",
        until=until,
        marked=list(MARKED_EVENTS),
        marked_org=view.marked_org or "",
    )
    return at


async def can_replay(db: Queries, after: int, oldest: Timestamp, view: Viewpoint) -> bool:
    """Whether the log has all entries after `after`, and none for this viewer is too old.

    Other viewers' old events do not matter, so a quiet stream can resume after days.
    """
    where = _visible(view, after).given("at < %(oldest)s", oldest=oldest)
    return bool(
        await db.value(
            f"""SELECT (EXISTS (SELECT FROM log WHERE seq = %(after)s::bigint + 1)
                        OR EXISTS (SELECT FROM log_head WHERE seq = %(after)s))
                    AND NOT EXISTS (SELECT FROM log WHERE {where})""",
            **where.params,
        )
    )


def _visible(view: Viewpoint, after: int) -> Where:
    return (
        Where("seq > %(after)s AND audience IS NOT NULL", after=after)
        .given("coalesce(audience->>'orgId', %(org)s) = %(org)s", org=view.org_id)
        .given("coalesce(audience->>'agentId', %(agent)s) = %(agent)s", agent=view.agent_id)
        .given(
            _NOT_WITHHELD,
            marked=list(MARKED_EVENTS),
            marked_org=view.marked_org or "",
        )
    )


async def missed(db: Queries, after: int, until: int, view: Viewpoint) -> list[MissedEvent]:
    """The next events that the viewer might see. Filter them further with `Viewpoint.sees`."""
    where = _visible(view, after).given("seq <= %(until)s", until=until)
    sql = f"SELECT seq, at, type, audience, body FROM log WHERE {where} ORDER BY seq LIMIT 500"
    return await db.all(MissedEvent, sql, **where.params)


async def log_continues(db: Queries, seq: int, entry_id: str) -> bool:
    """Whether all that came after this entry of the log can still be read."""
    return bool(
        await db.value(
            """SELECT EXISTS (SELECT FROM log WHERE seq = %(seq)s::bigint + 1 AND prev = %(id)s)
                   OR EXISTS (SELECT FROM log_head WHERE seq = %(seq)s AND id = %(id)s)""",
            seq=seq,
            id=entry_id,
        )
    )
