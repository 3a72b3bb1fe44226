import json

import pytest

from tests.support.samples import submit, threat
from vedette_client import ApiError
from vedette_intel.indicators.search import store
from vedette_runtime.errors import Unavailable
from vedette_schema.search import IocFilter


@pytest.fixture(scope="module", autouse=True)
def stored(stack):
    submit(
        stack.world.intel,
        threat("203.0.113.7", metadata={"malware": "Emotet", "note": "\x9b2J"}),
        threat("203.0.113.8", tlp="amber"),
        threat("203.0.112.0/23"),
        threat("login.acmebank.example", "domain"),
    )


def values(done):
    assert done.returncode == 0, done.stderr
    return [line.split()[-1] for line in done.stdout.splitlines()[1:]]


def test_one_command_answers_for_a_name_a_range_or_a_family(run):
    assert values(run("search", "AcmeBank[.]", "--type", "domain")) == ["login.acmebank.example"]
    assert values(run("search", "--malware", "EMOTET", "--last-seen-after", "1h")) == [
        "203.0.113.7"
    ]
    in_range = run("search", "203.0.113.0/24", "--limit", "0")
    assert sorted(values(in_range)) == ["203.0.113.7", "203.0.113.8"]
    assert "covered by the entry 203.0.112.0/23" in in_range.stderr
    assert run("search", "--not-listed").stdout == "No indicator matches.\n"
    assert "These are 1 of 4 matches" in run("search", "-n", "1").stderr


def test_an_export_has_every_match_and_cannot_drive_the_terminal(run):
    text = run("search", "203.0.113.", "--format", "jsonl").stdout
    rows = {row["value"]: row for row in map(json.loads, text.splitlines())}
    assert (rows["203.0.113.7"]["metadata"]["note"], rows["203.0.113.8"]["tlp"]) == (
        "\x9b2J",
        "amber",
    )
    assert "\x9b" not in text


@pytest.mark.parametrize("arguments", [[""], ["--tag", " "], ["--format", "csv", "-n", "5"]])
def test_a_filter_or_limit_that_would_be_ignored_is_refused(run, arguments):
    assert run("search", *arguments).returncode == 2


def test_an_export_that_fails_midway_is_not_taken_for_whole(vedette, monkeypatch):
    whole = store.batches

    async def failing(search):
        yield await anext(whole(search))
        raise Unavailable("The database is unavailable.")

    monkeypatch.setattr(store, "batches", failing)
    with pytest.raises(ApiError):
        list(vedette.search.all(IocFilter()))
