"""A deep page skips the earlier ones without reading their rows."""

import pytest

from tests.support.rows import rows_read, vacuum
from vedette_fleet.enforcement.approvals import store as approvals
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.records.threats import store as threats
from vedette_runtime.db.queries import Window

ROWS, DEEP = 10_000, Window(400, 20)
NO_FILTERS = threats.Filters(**dict.fromkeys(threats.Filters.__struct_fields__))
# The columns that each needs besides its id and organisation, their values, and its page.
TABLES = {
    "threats": (
        "agent_id, hostname, type, severity, details, timestamp, received_at",
        "'a', 'h', 't', 'low', '{}', at, at",
        lambda tx: threats.page(tx, "org", None, NO_FILTERS, DEEP),
    ),
    "blocks": (
        "value, status, reason, created_by, created_at",
        "'203.0.113.1', 'lifted', 'r', 'c', at",
        lambda tx: blocks.page(tx, "org", None, {}, DEEP),
    ),
    "approvals": (
        "agent_id, hostname, action, details, status, requested_at, expires_at",
        "'a', 'h', 'a', '{}', 'denied', at, at",
        lambda tx: approvals.page(tx, "org", None, None, DEEP),
    ),
}


@pytest.mark.slow
def test_a_deep_page_reads_little_more_than_its_own_rows(make_world):
    world = make_world("fleet")
    for table, (names, values, page) in TABLES.items():
        world.sql(
            "fleet",
            f"""INSERT INTO {table} (id, org_id, {names})
                SELECT 'z' || n, 'org', {values} FROM generate_series(1, {ROWS}) n,
                    LATERAL (SELECT now() - n * interval '1 s' AS at) dated;
                INSERT INTO counters VALUES ('{table}', 'org', {ROWS})""",
        )
        vacuum(world, "fleet", table)

        found, read = rows_read(world, "fleet", table, page)

        assert [each.id for each in found.data] == [f"z{DEEP.skip + n}" for n in range(1, 21)]
        assert read < ROWS / 20, table
