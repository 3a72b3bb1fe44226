"""Two servers are told the same history, but for what must leave no trace on one of them."""

import random

import pytest

from tests.support import histories
from tests.support.histories import caller


def differences(one, other, path=""):
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one | other:
            yield from differences(one.get(key), other.get(key), f"{path}/{key}")
    elif isinstance(one, list | tuple) and other is not None and len(one) == len(other):
        for number, pair in enumerate(zip(one, other, strict=True)):
            yield from differences(*pair, f"{path}/{number}")
    elif one != other:
        yield path, one, other


@pytest.fixture
def worlds(make_world):
    rates = {f"{kind}_per_minute": 1_000_000 for kind in ("lookups", "lists", "feeds", "writes")}
    return make_world("intel", **rates), make_world("intel", **rates)


@pytest.mark.parametrize("seed", range(3))
def test_outsiders_get_the_same_answers_with_and_without_marked_reports(worlds, seed):
    dice, now = random.Random(seed), worlds[0].clock.now()
    writers = [{org: caller(world, "analyst", org) for org in ("in", "out")} for world in worlds]
    for number in range(30):
        org = dice.choice(["in", "in", "out"])
        tlp = dice.choice([None, None, "green", "amber", "red"]) if org == "in" else None
        path, body, query = histories.step(dice, now, tlp, f"step-{number}")
        answers = [each[org].post(path, body, **query) for each in writers[: 1 if tlp else 2]]
        if org == "out":
            assert histories.plain(answers[0]) == histories.plain(answers[1])

    inside = [histories.standing(each["in"]) for each in writers]
    assert inside[0] != inside[1]
    for readers in ([each["out"] for each in writers], [world.intel for world in worlds]):
        assert not list(differences(*map(histories.standing, readers)))
        assert not list(differences(*map(histories.following, readers)))
    assert not list(differences(*(histories.overseen(world.intel) for world in worlds)))
    handed_out = [histories.following(caller(world, "feed", "in")) for world in worlds]
    assert handed_out[0] == handed_out[1]
    bans = histories.following(writers[0]["in"])["bans"]["new"]
    assert bans == inside[0]["ip"][0] == inside[0]["update"]["ipBlocklist"]


@pytest.mark.parametrize("seed", range(3))
def test_undone_imports_leave_all_as_if_they_had_never_happened(worlds, seed):
    dice, now, doomed = random.Random(seed), worlds[0].clock.now(), []
    writers = [caller(world, "analyst", "in") for world in worlds]
    for number in range(30):
        tlp = dice.choice([None, None, None, "amber"])
        path, body, query = histories.step(dice, now, tlp, f"step-{number}")
        answer = writers[0].post(path, body, **query)
        if path == "/api/import" and dice.random() < 0.6:
            doomed.append(answer["id"])
        else:
            writers[1].post(path, body, **query)

    assert histories.standing(writers[0]) != histories.standing(writers[1])
    for each in dice.sample(doomed, len(doomed)):
        writers[0].delete(f"/api/imports/{each}")
    for readers in (writers, [world.intel for world in worlds]):
        assert not list(differences(*map(histories.standing, readers)))
