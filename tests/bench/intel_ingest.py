"""POST /api/threats in batches of 100, against CrowdSec's alerts."""

from tests.bench.addresses import addresses
from tests.bench.products import check_stored, crowdsec_beside
from tests.bench.report import at_least
from tests.bench.runs import alternate

CONNECTIONS = 4


def measure(intel, folder, known, quick):
    size, rounds = intel.stored(), 1 if quick else 3
    # Each gets about as much as it can take in a few seconds.
    for_us, for_them = (4_000, 400) if quick else (20_000, 2_000)
    with crowdsec_beside(intel, folder, writers_overlap=True) as crowdsec:

        def report(first, counted_as):
            rate = intel.report(addresses(first, for_us), CONNECTIONS, counted_as)
            intel.settle()
            return rate

        def alerts(connections):
            return crowdsec.report(addresses(crowdsec.stored(), for_them), connections)

        new, repeats, peer = alternate(
            lambda: report(intel.stored(), "new"),
            lambda: report(intel.stored() - for_us, "updated"),
            # SQLite has one writer, so CrowdSec may do better with one client. It gets the better.
            lambda: max(alerts(CONNECTIONS), alerts(1)),
            rounds=rounds,
        )
        check_stored(intel, size + rounds * for_us)
        check_stored(crowdsec, size + rounds * 2 * for_them)
    work = f"Threats in batches of 100, {CONNECTIONS} connections"
    yield at_least(f"{work}: new", new, peer, 8, unit="/s", against="CrowdSec, 100 alerts")
    yield at_least(f"{work}: repeats", repeats, new, 0.5, unit="/s", against="new ones")
