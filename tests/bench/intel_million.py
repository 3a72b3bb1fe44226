"""What changes between 100,000 indicators and a million: pages, lookups and memory."""

from contextlib import ExitStack, closing
from functools import partial

from tests.bench.addresses import addresses
from tests.bench.client import Answer
from tests.bench.intel import BLOCKLIST
from tests.bench.intel_lookups import LOOKUP, look_up
from tests.bench.probe import LIMIT_MS, longest_stall
from tests.bench.products import check_stored
from tests.bench.report import at_most, check, rate, under
from tests.bench.runs import alternate
from tests.bench.transfers import airgap_import

PULLS = 100
TAXII = "/taxii2/vedette/collections/"
STATISTICS = (
    "/api/stats",
    "/api/campaigns/stats",
    "/api/query/timeseries",
    "/api/query/geo",
    "/api/query/trends",
    "/api/query/mitre-heatmap",
)
# The lists that grow with the indicators.
LISTS = ("/api/iocs", "/api/feeds/iocs")


def measure(intel, folder, known, quick):
    """`intel` is still empty. A file fills the first tenth, and then a bundle all of it."""
    step = len(known) // 10
    yield under("Memory of intel's worker, idle", intel.workers.largest().rss, 120, unit="MB")
    stall = longest_stall(intel.client.url, partial(intel.load, known[:step]))
    yield under(f"Longest stall during an import of {step:,}", stall, LIMIT_MS, unit="ms")
    before = _page_times(intel, quick)
    yield from airgap_import(intel, folder, known)
    check_stored(intel, len(known))
    after = _page_times(intel, quick)
    lists = after.keys() - STATISTICS
    for kind, paths in (("statistics route", STATISTICS), ("first page", lists)):
        path = max(paths, key=lambda path: after[path] / before[path])
        work = f"Intel's worst {kind} at {len(known):,} indicators: `{path}`"
        yield at_most(work, after[path], before[path], 2, unit="ms", against=f"at {step:,}")
    yield _lookups(intel, folder, known, quick)
    yield from _crowd_of_pulls(intel, known)


def _page_times(intel, quick):
    """In milliseconds. A write comes before each round, so that no cache hides a slow query."""
    intel.settle()
    [first, *_] = intel.client.get(TAXII).json()["collections"]
    paths = [*STATISTICS, *LISTS, *(f"{TAXII}{first['id']}/{p}/" for p in ("objects", "manifest"))]
    for path in paths[len(STATISTICS) :]:
        page = intel.client.get(path).json()
        rows = page.get("objects") or page["data"]
        rows = rows if isinstance(rows, list) else rows["iocs"]
        check(len(rows) >= 20, f"{path} is not a full page")
    _, *seconds = alternate(
        partial(intel.report, addresses(0, 1), counted_as="updated"),
        *(lambda path=path: intel.client.get(path).seconds for path in paths),
        rounds=9 if quick else 15,
    )
    return {path: taken * 1000 for path, taken in zip(paths, seconds, strict=True)}


def _lookups(intel, folder, known, quick):
    [lookups] = alternate(
        lambda: look_up(folder, known, 64, quick, intel, LOOKUP).rate,
        rounds=1 if quick else 3,
    )
    return rate(f"Lookup, {len(known):,} indicators, 64 connections", lookups)


def _crowd_of_pulls(intel, known):
    """The list is not built yet, and goes out unpacked, which is the larger form."""
    intel.workers.reset_peaks()
    stall = longest_stall(intel.client.url, partial(_pull_together, intel, known))
    work = f"{PULLS} simultaneous pulls of a blocklist of {len(known):,}"
    yield under(f"Peak memory during {work}", intel.workers.largest().peak, 300, unit="MB")
    yield under(f"Longest stall during {work}", stall, LIMIT_MS, unit="ms")


def _pull_together(intel, known):
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(intel.client.connect())) for _ in range(PULLS)]
        for connection in connections:
            connection.request("GET", BLOCKLIST, headers=intel.client.headers)
        # No body is read until every answer has begun, so the worker holds them all at once.
        responses = [connection.getresponse() for connection in connections]
        statuses = {response.status for response in responses}
        check(statuses == {200}, f"simultaneous pulls were answered {statuses}")
        first = Answer(responses[0].headers, responses[0].read(), 0)
        check(all(len(r.read()) == len(first.body) for r in responses[1:]), "the pulls differ")
    check(intel.entries(first) == set(known), "the blocklist is not the addresses imported")
