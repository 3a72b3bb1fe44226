"""What the same file costs the second time, in processor time of the whole stack."""

import time

from tests.bench.addresses import addresses
from tests.bench.intel import running_intel
from tests.bench.products import check_stored
from tests.bench.quiet import cpu_seconds
from tests.bench.report import at_most, check
from tests.support.api import Api
from tests.support.sources import PATH, serving


def run(folder, quick):
    size = 5_000 if quick else 120_000
    with running_intel(folder) as intel, intel.stack.client("intel") as client:
        api = Api(client, intel.stack.token)
        for work, times in (
            ("Fetching", _fetches(api, addresses(0, size))),
            ("Importing", _imports(intel, addresses(size, size))),
        ):
            intel.settle()
            first, again = _costs(intel, times)
            work += f" an unchanged file of {size:,} again"
            yield at_most(work, again, first, 0.1, unit="CPU-s", against="the first time")
        check_stored(intel, 2 * size)


def _costs(intel, times):
    """Each includes the work that it leaves behind, such as fleet's copying."""
    before = cpu_seconds(intel.stack.pids())
    for _ in times:
        intel.settle()
        now = cpu_seconds(intel.stack.pids())
        yield now - before
        before = now


def _fetches(api, values):
    """The source gives no validator, so the whole file arrives both times."""

    def finish():
        deadline = time.monotonic() + 600
        while (held := api.get(path))["status"] == "pending" and time.monotonic() < deadline:
            time.sleep(0.25)  # asking more often would add to the cost that is measured
        check((held["status"], held["entries"]) == ("ok", len(values)), f"the fetch gave {held}")

    with serving("\n".join(values)) as source:
        source.headers = {"ETag": ""}
        path = f"{PATH}/{api.post(PATH, {'url': source.url})['id']}"
        yield finish()
        api.post(f"{path}/refresh", {})
        yield finish()
        check([status for _, status in source.seen] == [200, 200], "the file was not sent twice")


def _imports(intel, values):
    def last_seen():
        return intel.client.get(f"/api/iocs/{values[-1]}").json()["data"]["lastSeen"]

    yield intel.load(values)
    before, result = last_seen(), intel.import_lines(values).json()["data"]
    check((result["new"], result["updated"]) == (0, len(values)), f"the import gave {result}")
    check(last_seen() > before, "the second import renewed nothing")
    yield
