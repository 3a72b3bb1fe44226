"""An import of ipsum, against CrowdSec's best case. Each round starts from empty databases."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.addresses import ipsum
from tests.bench.crowdsec import running_crowdsec
from tests.bench.intel import running_intel
from tests.bench.products import check_stored
from tests.bench.report import at_least
from tests.bench.runs import alternate


def run(folder, quick):
    name, lines = ipsum()
    lines = lines[:10_000] if quick else lines
    values = [line.split()[0] for line in lines if not line.startswith("#")]

    def ours():
        with TemporaryDirectory(dir=folder) as fresh, running_intel(Path(fresh)) as intel:
            seconds = intel.import_lines(lines).seconds
            check_stored(intel, len(values))
        return len(values) / seconds

    def theirs(connections, values=values):
        with (
            TemporaryDirectory(dir=folder) as fresh,
            running_crowdsec(Path(fresh), writers_overlap=connections > 1) as crowdsec,
        ):
            rate = crowdsec.load(values, connections)
            check_stored(crowdsec, len(values))
        return rate

    best = max((1, 4), key=lambda connections: theirs(connections, values[: len(values) // 4]))
    rates = alternate(ours, lambda: theirs(best), rounds=1 if quick else 3)
    work = f"Import of {name}, {len(values):,} addresses"
    yield at_least(work, *rates, 1.25, unit="/s", against="CrowdSec, alerts of 100 decisions")
