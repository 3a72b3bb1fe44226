"""The longest that intel's event loop stands still during its heaviest work."""

from tests.bench.addresses import addresses
from tests.bench.intel import running_intel
from tests.bench.intel_ingest import CONNECTIONS
from tests.bench.probe import LIMIT_MS, longest_stall
from tests.bench.products import usual_size
from tests.bench.report import under


def run(folder, quick):
    size = usual_size(quick)
    reported = size // 5
    with running_intel(folder) as intel:

        def change_and_pull():
            for value in addresses(size + reported, 5):
                intel.report([value])
                intel.pull()

        for during, work in (
            (f"an import of {size:,}", lambda: intel.load(addresses(0, size))),
            ("batches of threats", lambda: intel.report(addresses(size, reported), CONNECTIONS)),
            (f"rebuilds of a blocklist of {size + reported:,}", change_and_pull),
        ):
            stall = longest_stall(intel.client.url, work)
            yield under(f"Longest stall during {during}", stall, LIMIT_MS, unit="ms")
            intel.settle()
