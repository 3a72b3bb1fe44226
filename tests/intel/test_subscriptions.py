"""Against web servers of the test's own, on loopback."""

import asyncio
import os
import subprocess

import pytest

from tests.support.api import soon
from tests.support.samples import ago, submit, threat
from tests.support.sources import PATH, addresses, follow, listing, refresh, serving, settled
from tests.support.stack import VEDETTE
from vedette_intel.evidence.retractions import retraction
from vedette_intel.evidence.retractions import store as retractions
from vedette_intel.intake.subscriptions.updater import EvidenceUpdater
from vedette_runtime.errors import Unavailable

pytestmark = pytest.mark.usefixtures("prompt_fetches")


@pytest.fixture
def source():
    with serving(listing(*range(10))) as server:
        yield server


def test_it_follows_its_source_conditionally_and_renews_at_most_daily(alone, source):
    intel = alone.intel
    alone.start("intel")
    assert intel.get(PATH) == []
    subscription = intel.post(PATH, {"url": source.url, "category": "scanner"})
    assert settled(intel, subscription)["entries"] == 10
    intel.refused(409, "POST", PATH, {"url": source.url})
    submit(intel, threat("198.51.100.1"))
    first = intel.lookup("198.51.100.5")
    assert (first["source"], first["category"]) == ("127.0.0.1", "scanner")

    alone.clock.advance(hours=1)
    settled(intel, subscription)
    source.body = listing(*range(2, 12))
    alone.clock.advance(hours=1)
    settled(intel, subscription)
    assert set(intel.blocklist()) == addresses(*range(1, 12))
    assert intel.lookup("198.51.100.5")["lastSeen"] == first["lastSeen"]

    alone.clock.advance(days=20)
    settled(intel, subscription)
    assert (
        intel.lookup("198.51.100.5")["reputation"],
        intel.lookup("198.51.100.5")["sightings"],
    ) == (15, 1)
    assert [status for _, status in source.seen] == [200, 304, 200, 200]
    assert intel.delete(f"{PATH}/{subscription['id']}")["delisted"] == 10
    soon(lambda: intel.blocklist() == [])


def test_the_same_file_is_applied_again_only_if_that_can_change_something(
    alone, source, monkeypatch
):
    intel, applied, add = alone.intel, [], EvidenceUpdater.add

    async def counted(*args, **options):
        applied.append(True)
        await add(*args, **options)

    def is_applied(**body):
        applied.clear()
        assert refresh(intel, subscription, **body)["status"] == "ok"
        return bool(applied)

    monkeypatch.setattr(EvidenceUpdater, "add", counted)
    source.headers = {"ETag": ""}
    source.body = f"ip,valid_until\n198.51.100.1,\n198.51.100.2,{ago(alone, hours=-2)}"
    subscription = follow(intel, source.url, intervalMinutes=10_000)
    assert not is_applied()
    assert is_applied(force=True)

    mistake = {"value": "198.51.100.1", "reason": "a mistake"}
    first, again = (intel.post("/api/retractions", mistake)["warnings"] for _ in range(2))
    assert ["A subscription gave" in each for each in (*first, *again)] == [True, False]
    assert set(intel.blocklist()) == addresses(2)
    assert [is_applied(), is_applied()] == [True, False]
    assert set(intel.blocklist()) == addresses(1, 2)

    alone.clock.advance(hours=3)  # past a date in the file
    assert [is_applied(), is_applied()] == [True, False]
    seen = intel.lookup("198.51.100.1")["lastSeen"]
    alone.clock.advance(days=1)
    assert [is_applied(), is_applied()] == [True, False]
    assert intel.lookup("198.51.100.1")["lastSeen"] > seen
    assert {status for _, status in source.seen} == {200}


def test_only_departed_entries_are_taken_back_on_whatever_page_they_are(alone, source, monkeypatch):
    intel, take_back, taken = alone.intel, retraction._retract_some, []

    async def noted(tx, claim_writer, target, ids, *rest):
        taken.extend(ids)
        await take_back(tx, claim_writer, target, ids, *rest)

    monkeypatch.setattr(retraction, "_retract_some", noted)
    monkeypatch.setattr(retraction, "_IDS_IN_MEMORY", 3)
    monkeypatch.setattr(retraction, "_AT_ONCE", 2)
    subscription = follow(intel, source.url, intervalMinutes=10_000)
    source.body = listing(*range(4, 10))
    refresh(intel, subscription)
    assert set(intel.blocklist()) == addresses(*range(4, 10))
    assert sorted(taken) == sorted(intel.lookup(each)["id"] for each in addresses(*range(4)))


def test_what_an_interrupted_retraction_took_is_restated(alone, source, monkeypatch):
    intel, next_batch = alone.intel, retractions.indicators_after

    async def only_the_first(db, target, after, _limit):
        if after:
            raise Unavailable("The database went away.")
        return await next_batch(db, target, after, 1)

    source.headers, source.body = {"ETag": ""}, "198.51.100.1\n198.51.100.2"
    subscription = follow(intel, source.url, intervalMinutes=10_000)
    everything = {"source": intel.lookup("198.51.100.1")["source"], "reason": "a mistake"}
    with monkeypatch.context() as patch:
        patch.setattr(retractions, "indicators_after", only_the_first)
        intel.refused(503, "POST", "/api/retractions", everything)
    assert len(intel.blocklist()) == 1
    refresh(intel, subscription)
    assert set(intel.blocklist()) == addresses(1, 2)


def test_a_file_that_returns_after_an_interrupted_sync_is_applied_again(alone, source, monkeypatch):
    intel, interrupted = alone.intel, []

    async def hang(*_):
        interrupted.append(True)
        await asyncio.Event().wait()

    source.headers = {"ETag": ""}
    subscription = follow(intel, source.url)
    with monkeypatch.context() as patch:
        patch.setattr(EvidenceUpdater, "drop_departed", hang)
        source.body = listing(*range(11))
        intel.post(f"{PATH}/{subscription['id']}/refresh", {})
        soon(lambda: interrupted)
    assert set(intel.blocklist()) == addresses(*range(11))
    source.body = listing(*range(10))
    alone.start("intel")
    alone.clock.advance(minutes=11)  # the lease ends
    soon(lambda: set(intel.blocklist()) == addresses(*range(10)))


def test_a_doubtful_download_changes_nothing_and_shows_as_an_error(alone, source):
    intel = alone.intel
    subscription = settled(intel, intel.post(PATH, {"url": source.url}))

    for status, body, headers, error in [
        (503, listing(99), {}, "answered 503"),
        (200, "Try again later", {}, "holds no indicator"),
        (200, "<html><body>Down for repairs</body></html>", {}, "HTML"),
        (200, listing(*range(90, 99)), {"Content-Length": "9999"}, "download failed"),
        (200, listing(*range(20, 25)), {}, "shrank from 10 to 5"),
    ]:
        source.status, source.body, source.headers = status, body, headers
        outcome = refresh(intel, subscription)
        assert outcome["status"] == "error"
        assert error in outcome["error"]
        assert set(intel.blocklist()) == addresses(*range(10))
    assert refresh(intel, subscription, force=True)["status"] == "ok"
    assert set(intel.blocklist()) == addresses(*range(20, 25))


def test_the_secret_header_goes_to_the_source_alone_and_is_never_shown(alone, source, tmp_path):
    secret = tmp_path / "header"
    secret.write_text("Auth-Key: sesame\n")
    settings = {"VEDETTE_INTEL_URL": alone.workers["intel"][0].url, "VEDETTE_TOKEN": alone.token}
    with serving("") as front:
        front.status, front.headers = 302, {"Location": source.url}
        command = [VEDETTE, "subscribe", front.url, "--header-file", secret]
        printed = subprocess.check_output(command, env=os.environ | settings, text=True)
    assert [server.seen[0][0]["Auth-Key"] for server in (front, source)] == ["sesame", None]
    assert len(alone.intel.blocklist()) == 10
    assert "sesame" not in printed + str(alone.intel.get(PATH) + alone.intel.get("/api/audit-log"))


@pytest.mark.parametrize("url", ["file:///etc/hosts", "example.com/list", "http://", "http://[x"])
def test_only_a_web_address_can_be_subscribed_to(intel, url):
    assert intel.refused(400, "POST", PATH, {"url": url})["error"].startswith("url: ")


def test_in_an_airgap_only_the_allowed_ranges_are_fetched(make_world, source):
    world = make_world("intel", airgap=1, airgap_ranges="127.0.0.1")
    by_name = source.url.replace("127.0.0.1", "localhost")
    assert "VEDETTE_AIRGAP" in world.intel.refused(400, "POST", PATH, {"url": by_name})["error"]
    source.status, source.headers = 302, {"Location": by_name}
    made = world.intel.post(PATH, {"url": source.url})
    soon(lambda: "VEDETTE_AIRGAP" in str(world.intel.get(f"{PATH}/{made['id']}")["error"]))
    assert len(source.seen) == 1


def test_the_command_passes_on_marking_and_dates(alone, source):
    settings = {"VEDETTE_INTEL_URL": alone.workers["intel"][0].url, "VEDETTE_TOKEN": alone.token}
    for number, (flags, expected) in enumerate(
        [
            ([], (True, None, None)),
            (["--historic"], (True, None, None)),
            (["--fresh", "--tlp", "AMBER", "--dates", "day-first"], (False, "amber", "day-first")),
        ]
    ):
        command = [VEDETTE, "subscribe", f"{source.url}?{number}", *flags]
        subprocess.check_output(command, env=os.environ | settings)
        options = alone.intel.get(PATH)[0]["options"]
        assert (options["historic"], options["tlp"], options["dates"]) == expected


def test_dates_count_unless_it_is_fresh(alone):
    for number, historic in enumerate([True, False]):
        with serving(f"ip,last_seen\n198.51.100.{number},2016-01-01\n") as old:
            follow(alone.intel, old.url, historic=historic)
    assert set(alone.intel.blocklist()) == addresses(1)


def test_one_from_before_dates_counted_is_migrated(alone, source):
    made = follow(alone.intel, source.url, historic=False)
    alone.stop("intel")
    for statement in [
        "ALTER TABLE subscriptions DROP shape, DROP shrunk_digest, DROP shrunk_fetches",
        "DELETE FROM migrations WHERE name = 'intel/0008_subscription_guards.sql'",
        "UPDATE subscriptions SET error = 'It holds no indicator. Line 1: \"secret\" is not one'",
    ]:
        alone.sql("intel", statement)
    intel = alone.start("intel")
    migrated = settled(intel, made)
    assert (migrated["options"]["historic"], migrated["error"]) == (True, "It holds no indicator.")
    source.body = listing(1)
    assert "shrank from 10 to 1" in refresh(intel, made)["error"]


def test_its_context_is_shown_while_the_source_has_the_entry(alone, source):
    intel, value = alone.intel, "198.51.100.77"
    source.body = f"{value} # Mirai loader\n{listing(*range(10))}"
    subscription = settled(intel, intel.post(PATH, {"url": source.url}))
    (context,) = intel.lookup(value)["context"]
    assert (context["origin"]["id"], context["comments"]) == (subscription["id"], ["Mirai loader"])
    source.body = listing(*range(10))
    refresh(intel, subscription)
    assert "context" not in intel.lookup(value)
