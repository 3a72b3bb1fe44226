"""The benchmark's arithmetic. The benchmark itself runs only under `make bench`."""

from tests.bench.__main__ import run
from tests.bench.addresses import addresses, unknown
from tests.bench.load import Load
from tests.bench.report import at_least, at_most, table, under
from tests.bench.runs import alternate


def test_a_ratio_meets_its_target_up_to_the_boundary():
    def met(compare, ours):
        return compare("work", ours, 100, 2, unit="/s", against="peer").met

    assert [met(at_least, ours) for ours in (199.9, 200, 201)] == [False, True, True]
    assert [met(at_most, ours) for ours in (199, 200, 200.1)] == [True, True, False]


def test_a_limit_that_is_reached_is_missed():
    assert [under("work", ours, 50, unit="ms").met for ours in (49.9, 50)] == [True, False]


def test_the_table_shows_both_figures_and_ends_with_the_count():
    lookup = at_least("Lookup", 7500.4, 5000, 1.2, unit="/s", against="CrowdSec")
    assert table([lookup, under("Memory", 130, 120, unit="MB")]).splitlines()[2:] == [
        "| Lookup | 7,500/s | CrowdSec: 5,000/s | 1.5x | at least 1.2x | yes |",
        "| Memory | 130 MB |  | 130 MB | under 120 MB | **no** |",
        "",
        "1 of 2 targets met",
    ]


def test_a_scenario_that_fails_keeps_its_rows_and_does_not_stop_the_next():
    first, second = under("First", 1, 2, unit="s"), under("Second", 1, 2, unit="s")

    def failing():
        yield first
        raise OSError("no port is free")

    assert run({"a": failing(), "b": iter([second])}) == (
        [first, second],
        {"a": "OSError: no port is free"},
    )


def test_measures_take_turns_and_each_gets_its_median():
    values = iter([1, 10, 9, 30, 2, 20])
    assert alternate(values.__next__, values.__next__) == [2, 20]


def test_each_field_of_a_load_gets_its_own_median():
    loads = iter([Load(1, 20, 9, 5), Load(2, 30, 7, 5), Load(3, 10, 8, 5)])
    assert alternate(loads.__next__) == [Load(2, 20, 8, 5)]


def test_no_address_comes_twice():
    assert len({*addresses(0, 10_000), *addresses(10_000, 10_000), *unknown(10_000)}) == 30_000
