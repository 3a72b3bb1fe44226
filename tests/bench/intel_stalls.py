"""The longest that intel's event loop stands still during heavy work."""

from tests.bench.addresses import addresses
from tests.bench.intel_ingest import CONNECTIONS
from tests.bench.probe import LIMIT_MS, longest_stall
from tests.bench.report import under


def measure(intel, folder, known, quick):
    reported = len(known) // 5

    def report():
        intel.report(addresses(intel.stored(), reported), CONNECTIONS)

    def change_and_pull():
        for value in addresses(intel.stored(), 5):
            intel.report([value])
            intel.pull()

    for during, work in (
        ("batches of threats", report),
        (f"rebuilds of a blocklist of {len(known) + reported:,}", change_and_pull),
    ):
        intel.settle()
        stall = longest_stall(intel.client.url, work)
        yield under(f"Longest stall during {during}", stall, LIMIT_MS, unit="ms")
