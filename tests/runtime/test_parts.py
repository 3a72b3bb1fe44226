"""The parts that need no server: free-form limits, the batcher, the cache and settings."""

import asyncio
import random

import pytest

from vedette_domain.long_text import count_of, lines_of, pieces_of, split
from vedette_domain.object_limits import ObjectLimit
from vedette_domain.settings import DomainSettings
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.errors import Invalid
from vedette_runtime.settings import BadSetting, load
from vedette_schema.wire import encode

REQUIRED = {"VEDETTE_DATABASE_URL": "postgresql://"}


def anything(dice, levels):
    match dice.randrange(5 if levels else 2):
        case 0:
            return dice.choice([None, True, 1.5, 10**30])
        case 1:
            return dice.choice('a"\x01é😀{[') * dice.choice([0, 1, 5, 40, 700])
        case 2:
            return [anything(dice, levels - 1) for _ in range(dice.randrange(3))]
    return {f"k{n}": anything(dice, levels - 1) for n in range(dice.randrange(4))}


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


def test_what_fits_is_kept_and_the_rest_is_refused_or_cut_to_fit():
    dice, outcomes = random.Random(1), set()
    for _ in range(1500):
        limit = ObjectLimit(dice.choice([256, 2048, 9000]), dice.randrange(2, 6))
        value = {"ip": "192.0.2.1"} | {f"f{n}": anything(dice, 5) for n in range(4)}
        fits = len(encode(value)) <= limit.size, depth(value) <= limit.depth
        outcomes.add(fits)
        if all(fits):
            assert limit.check(value, "details") == limit.cut(value) == value
            continue
        with pytest.raises(Invalid, match=r"^details: .* limit of"):
            limit.check(value, "details")
        cut = limit.cut(value)
        assert len(encode(cut)) <= limit.size
        assert depth(cut) <= limit.depth
        assert (cut["truncated"], cut["ip"]) == (True, "192.0.2.1")
    assert len(outcomes) == 4


def test_arrivals_form_the_next_batch_and_a_failure_ends_only_its_own():
    batches = []

    async def run(items):
        batches.append(items)
        await asyncio.sleep(0)
        return [12 // item for item in items]

    async def scenario():
        batcher = Batcher(run, limit=2)
        first = batcher(1)
        await asyncio.sleep(0)
        rest = [batcher(item) for item in (0, 2, 3, 4)]
        rest.pop(2).cancel()
        return await asyncio.gather(first, *rest, return_exceptions=True)

    first, bad, beside, last = asyncio.run(scenario())
    assert batches == [[1], [0, 2], [3, 4]]
    assert (first, type(bad), beside, last) == (12, ZeroDivisionError, bad, 3)


def test_a_lingering_batch_waits_only_for_as_many_as_were_last_under_way():
    batches = []

    async def run(items):
        batches.append(items)
        return items

    async def scenario():
        batcher = Batcher(run, linger=3600)
        await batcher(0)
        await batcher(1)
        await asyncio.gather(batcher(2), batcher(3))
        early = batcher(4)
        for _ in range(10):
            await asyncio.sleep(0)
        await asyncio.gather(early, batcher(5))

        impatient = Batcher(run, linger=0.001)
        await asyncio.gather(impatient(6), impatient(7))
        await impatient(8)

    asyncio.run(asyncio.wait_for(scenario(), 60))
    assert batches == [[0], [1], [2, 3], [4, 5], [6, 7], [8]]


def test_callers_share_a_build_unless_it_began_before_a_change_that_they_saw():
    revision, builds = 0, []

    async def scenario():
        nonlocal revision
        began, release = asyncio.Event(), asyncio.Event()

        async def build(key):
            builds.append(seen := revision)
            began.set()
            await release.wait()
            return seen

        cache = Cache(build, lambda key: revision, capacity=5)
        leaver, *early = [asyncio.create_task(cache.get("k")) for _ in range(3)]
        await began.wait()
        leaver.cancel()
        revision = 1
        late = asyncio.create_task(cache.get("k"))
        release.set()
        return await asyncio.gather(*early, late)

    assert asyncio.run(scenario()) == [0, 0, 1]
    assert builds == [0, 1]


def test_a_failure_from_before_a_change_reaches_no_later_caller():
    async def scenario():
        revision, began, release = 0, asyncio.Event(), asyncio.Event()

        async def build(key):
            seen = revision
            began.set()
            await release.wait()
            return 1 // seen

        cache = Cache(build, lambda key: revision, capacity=5)
        early = asyncio.create_task(cache.get("k"))
        await began.wait()
        revision = 1
        late = asyncio.create_task(cache.get("k"))
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(early, late, return_exceptions=True)

    early, late = asyncio.run(scenario())
    assert (type(early), late) == (ZeroDivisionError, 1)


def test_the_cache_drops_the_least_used_and_keeps_no_failure():
    builds = []

    async def build(key):
        builds.append(key)
        return int(key)

    async def scenario():
        cache = Cache(build, lambda key: 0, capacity=6, weigh=lambda value: value)
        for key in "232123" + "4" + "2":
            await cache.get(key)
        for _ in range(2):
            with pytest.raises(ValueError, match="x"):
                await cache.get("x")

    asyncio.run(scenario())
    assert "".join(builds) == "23142xx"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", ""),
        ("PORT", "eighty"),
        ("PORT", "65536"),
        ("WORKERS", "0"),
        ("LOG_LEVEL", "loud"),
        ("TRUSTED_PROXIES", "10.0.0.0/8, proxy"),
        ("TLS_CERT", "cert.pem"),
        ("NATS_URL", "http://user:hunter2@127.0.0.1"),
        ("NATS_URL", "nats://user:hunter2@127.0.0.1:port"),
        ("NATS_URL", "nats://user:hunter2/x@127.0.0.1"),
        ("BODY_TIMEOUT_SECONDS", "nan"),
        ("AUDIT_DAYS", "999999"),
        ("LOG_DAYS", "999999"),
        ("METRICS_TOKEN_FILE", "/no/such/file"),
    ],
)
def test_a_wrong_setting_is_named_and_its_secret_is_not(name, value):
    with pytest.raises(BadSetting, match=f"^VEDETTE_{name}") as caught:
        load(DomainSettings, REQUIRED | {f"VEDETTE_{name}": value})
    assert "hunter2" not in str(caught.value)


def test_a_secret_comes_from_a_file_or_a_variable_but_not_both(tmp_path):
    (tmp_path / "token").write_text("\ufeffsecret\n")
    environ = REQUIRED | {"VEDETTE_METRICS_TOKEN_FILE": str(tmp_path / "token")}
    assert load(DomainSettings, environ).metrics_token == "secret"
    with pytest.raises(BadSetting, match="set only one"):
        load(DomainSettings, environ | {"VEDETTE_METRICS_TOKEN": "other"})


@pytest.mark.parametrize("length", [0, 1, 10_000, 30_001])
def test_a_list_taken_in_slices_has_every_line(length):
    lines = [f"é{number:08}" for number in range(length)]
    text = "\n".join(lines)
    assert split(text) == lines
    assert split(" ".join(lines), " ") == lines
    assert count_of("é", text) == length
    assert "\n".join(pieces_of(lines)) == text
    assert list(lines_of(pieces_of(lines))) == lines
