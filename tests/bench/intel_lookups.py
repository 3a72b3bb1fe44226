"""Lookups of single addresses, half of them unknown, against both of CrowdSec's."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from tests.bench.addresses import unknown
from tests.bench.load import Load, wrk
from tests.bench.products import crowdsec_beside
from tests.bench.report import at_least, at_most, check
from tests.bench.runs import SHORT_ROUNDS, alternate

LOOKUP = "/api/iocs/"
_EXACT = "/v1/decisions?scope=Ip&value="
_WITH_RANGES = "/v1/decisions?ip="
_MOST_IN_A_RUN = 40_000
_unknown = cache(unknown)
EACH_IN_TURN = """
local requests, sent = {}, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""


def measure(intel, folder, known, quick):
    with crowdsec_beside(intel, folder) as crowdsec:
        load = partial(look_up, folder, known, 16, quick)
        ours, exact = alternate(
            partial(load, intel, LOOKUP),
            partial(load, crowdsec, _EXACT),
            rounds=1 if quick else SHORT_ROUNDS,
        )
        (ranged,) = alternate(partial(load, crowdsec, _WITH_RANGES), rounds=1 if quick else 3)
    work, against = f"Lookup, {len(known):,} addresses, 16 connections", "CrowdSec, exact"
    yield at_least(work, ours.rate, exact.rate, 2, unit="/s", against=against)
    yield at_most(f"{work}: p99", ours.p99_ms, exact.p99_ms, 1, unit="ms", against=against)
    yield at_least(work, ours.rate, ranged.rate, 50, unit="/s", against="CrowdSec, `?ip=`")


def look_up(folder, known, connections, quick, product, path) -> Load:
    """Each run asks in a new order, so that none finds the last one's answers in a cache."""
    listed = random.sample(known, min(len(known), _MOST_IN_A_RUN // 2))
    absent = random.sample(_unknown(len(known)), len(listed))
    paths = folder / "paths.txt"
    paths.write_text(
        "".join(f"{path}{a}\n{path}{b}\n" for a, b in zip(listed, absent, strict=True))
    )
    load = wrk(
        product.client.url,
        connections=connections,
        seconds=1 if quick else 2,
        headers=product.client.headers,
        script=EACH_IN_TURN,
        arguments=[paths],
    )
    # At once, so that answers which share a query could be mixed up. Coming last, these also
    # outlast the requests that wrk abandoned.
    asked = [value for pair in zip(listed[:32], absent[:32], strict=True) for value in pair]
    with ThreadPoolExecutor(16) as pool:
        found = list(pool.map(partial(product.lists, path), asked))
    check(found == [True, False] * 32, f"{product.name} is wrong about some of {asked}")
    return load
