"""SQL for counting an attacker's events, and for the blocks that came of them."""

import msgspec

from vedette_fleet.enforcement.blocklist.store import BLOCK
from vedette_fleet.enforcement.thresholds.verdicts import Track
from vedette_runtime.db.queries import Queries, Where
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Block
from vedette_schema.thresholds import Term
from vedette_schema.wire import Timestamp

_OF_ADDRESS = "attacker = asked"
_OF_NETWORK = "attacker LIKE '%%:%%' AND network(set_masklen(attacker::inet, 64)) = asked::cidr"


class Tally(msgspec.Struct, frozen=True):
    """Which events to count. Attackers with fewer than `least` are of no interest."""

    org_id: str
    track: Track
    type: str
    since: Timestamp
    least: int
    most: int
    agent_id: str | None = None  # None counts the events of every host


class Record(msgspec.Struct):
    """An attacker's latest events, in rising order, and its last block if that ran its time."""

    value: str
    times: list[float]
    began: float | None
    ended: float | None

    @property
    def previous(self) -> Term | None:
        return Term(self.began, self.ended) if self.began and self.ended else None


def _of_track(org_id: str, track: Track, agent_id: str | None) -> Where:
    where = Where("simulated" if track.simulated else "status <> 'withheld'")
    of_host = agent_id if track.scope == "host" else None
    return where.equal(org_id=org_id, scope=track.scope).given("agent_id = %(host)s", host=of_host)


async def records(tx: Transaction, values: list[str], tally: Tally) -> list[Record]:
    """Events from before the last block ended are left out, or they would block again at once."""
    blocks = _of_track(tally.org_id, tally.track, tally.agent_id)
    end = "expires_at" if tally.track.simulated else "least(ended_at, expires_at)"
    events = (
        Where("timestamp > greatest(%(since)s, ended - interval '1 s')")
        .given("received_at > coalesce(ended, '-infinity')")
        .equal(org_id=tally.org_id, type=tally.type)
        .given("agent_id || '' = %(agent_id)s", agent_id=tally.agent_id)
    )
    found = []
    for is_network, match in ((False, _OF_ADDRESS), (True, _OF_NETWORK)):
        if asked := [each for each in values if ("/" in each) == is_network]:
            found += await tx.all(
                Record,
                f"""SELECT asked AS value, times, date_part('epoch', began) AS began,
                        date_part('epoch', ended) AS ended
                    FROM unnest(%(asked)s::text[]) asked LEFT JOIN LATERAL (
                        SELECT {end} AS ended, CASE WHEN status <> 'lifted' AND agent_id IS NOT NULL
                            THEN created_at END AS began
                        FROM blocks WHERE {blocks} AND value = asked
                            AND (status IN ('lifted', 'expired') OR expires_at <= %(now)s)
                        ORDER BY created_at DESC LIMIT 1) earlier ON true, LATERAL (
                        SELECT array_agg(date_part('epoch', timestamp) ORDER BY timestamp) AS times
                        FROM (SELECT timestamp FROM counted_threats WHERE {match} AND {events}
                              ORDER BY timestamp DESC LIMIT %(most)s) latest) counted
                    WHERE cardinality(times) >= %(least)s""",
                **blocks.params | events.params,
                asked=asked,
                since=tally.since,
                least=tally.least,
                most=tally.most,
                now=tx.now,
            )
    return found


async def spared_in(db: Queries, org_id: str, networks: list[str], now: Timestamp) -> list[str]:
    """The own, known and never-block values that overlap these networks."""
    return await db.values(
        """SELECT value FROM unnest(%(networks)s::inet[]) asked, LATERAL (
               SELECT value FROM spared WHERE net && asked AND ended_at IS NULL
                   AND org_id || '' = %(org_id)s AND coalesce(until > %(now)s, true)
               LIMIT 1) overlapping""",
        org_id=org_id,
        networks=networks,
        now=now,
    )


async def withheld_since(tx: Transaction, org_id: str, since: dict[str, Timestamp]) -> list[str]:
    """Those values for which a block was withheld after their time in `since`."""
    return await tx.values(
        """SELECT asked FROM unnest(%(values)s::text[], %(times)s::timestamptz[]) given (asked, at)
           WHERE EXISTS (SELECT FROM blocks WHERE org_id = %(org_id)s AND value = asked
               AND status = 'withheld' AND NOT simulated AND created_at > at OFFSET 0)""",
        org_id=org_id,
        values=list(since),
        times=list(since.values()),
    )


async def simulated(
    tx: Transaction, org_id: str, track: Track, agent_id: str, values: list[str]
) -> list[Block]:
    """The simulated blocks that would be in force."""
    where = _of_track(org_id, track, agent_id).given("value = ANY(%(values)s)", values=values)
    sql = f"SELECT {BLOCK} FROM blocks WHERE {where} AND coalesce(expires_at > %(now)s, true)"
    return await tx.all(Block, sql, **where.params, now=tx.now)
