"""SQL for the rollups."""

from vedette_runtime.db.queries import records
from vedette_runtime.db.transaction import Transaction

Cell = tuple[str, int, str, str]  # facet, hour, type, key


def add(tx: Transaction, rows: list[tuple[str, int, str, str, int, int]]) -> None:
    """Add new indicators and sightings to cells, which must come sorted."""
    tx.defer(
        """INSERT INTO rollups
           SELECT r->>0, (r->>1)::int, r->>2, r->>3, (r->>4)::bigint, (r->>5)::bigint
           FROM jsonb_array_elements(%(rows)s::jsonb) r
           ON CONFLICT (facet, hour, type, key) DO UPDATE SET
               created = rollups.created + excluded.created,
               sightings = rollups.sightings + excluded.sightings""",
        rows=records(rows),
    )
