"""SQL for the counts of each minute."""

import msgspec

from vedette_runtime.db.queries import Queries, records


class Minute(msgspec.Struct, gc=False):
    minute: int
    reported: bool = False
    requests: int = 0
    failures: int = 0


class Stretch(msgspec.Struct):
    first: int
    minutes: int
    state: str  # "up", or the cause of an outage
    lost: float  # minutes
    requests: int
    failures: int


async def add(db: Queries, minutes: list[Minute]) -> None:
    await db.execute(
        """INSERT INTO service_minutes AS held
           SELECT * FROM json_populate_recordset(NULL::service_minutes, %(rows)s) ORDER BY minute
           ON CONFLICT (minute) DO UPDATE SET reported = held.reported OR excluded.reported,
               requests = held.requests + excluded.requests,
               failures = held.failures + excluded.failures""",
        rows=records(minutes),
    )


async def installed(db: Queries) -> int | None:
    first: int | None = await db.value("SELECT min(minute) FROM service_minutes")
    return first


async def stretches(db: Queries, first: int, end: int) -> list[Stretch]:
    """Runs of minutes in one state. A minute is lost whole if unreported, else by its failures."""
    return await db.all(
        Stretch,
        """WITH judged AS (
               SELECT minute, requests, failures,
                   CASE WHEN reported THEN failures::float8 / greatest(requests, 1)
                       ELSE 1 END AS lost,
                   CASE WHEN reported IS NOT TRUE THEN 'unreported'
                       WHEN 2 * failures > requests THEN 'errors' ELSE 'up' END AS state
               FROM generate_series(%(first)s::int, %(end)s::int - 1) minute
               LEFT JOIN service_minutes USING (minute))
           SELECT min(minute) AS first, count(*) AS minutes, state, sum(lost) AS lost,
               coalesce(sum(requests), 0)::bigint AS requests,
               coalesce(sum(failures), 0)::bigint AS failures
           FROM (SELECT *, minute - row_number() OVER (PARTITION BY state ORDER BY minute) AS run
                 FROM judged) runs
           GROUP BY state, run ORDER BY 1""",
        first=first,
        end=end,
    )
