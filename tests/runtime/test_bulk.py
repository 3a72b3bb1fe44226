"""A batch arrives as it was sent, whatever its rows have in common."""

import random

import msgspec
import pytest

from vedette_domain.bulk import batch, rows_of
from vedette_schema.wire import Timestamp, encode

CHOICES = {
    "name": [None, "", "a", 'a "b" \\ {c}\n☃'],
    "level": [None, 0.1, 1484.7300000000002, 1e-300],
    "at": [None, Timestamp.of(0), Timestamp.of(1_800_000_000.123)],
    "tags": [None, [], ["a,b", "NULL"]],
    "details": [None, {}, {"a": 1}, {"a": True}, {"a": [0]}, {"a": [False]}, {"a": None}],
}
Row = msgspec.defstruct("Row", list(CHOICES))


@pytest.fixture(scope="module")
def echo(probe):
    columns = "name text, level float8, at timestamptz, tags text[], details jsonb"
    probe.sql("fleet", f"CREATE TABLE samples ({columns})")
    sql = f"SELECT * FROM {rows_of('samples')}"
    return lambda rows: probe.transact("fleet", lambda tx: tx.all(Row, sql, **batch(rows)))


def test_any_rows_arrive_unchanged(echo):
    dice = random.Random(8)
    for _ in range(150):
        pools = [dice.sample(each, dice.randint(1, 2)) for each in CHOICES.values()]
        rows = [Row(*map(dice.choice, pools)) for _ in range(dice.randrange(5))]
        assert encode(echo(rows)) == encode(rows)


def test_one_and_true_are_not_taken_for_the_same(echo):
    rows = [Row("a", None, None, None, {"a": each}) for each in (1, True, 1)]
    assert encode(echo(rows)) == encode(rows)


def test_what_is_alike_is_sent_once():
    sent = batch([Row(name, 0.5, None, ["t"], {"a": 1}) for name in "ab"])
    assert encode(sent["rows"].obj) == b'[{"name":"a"},{"name":"b"}]'
