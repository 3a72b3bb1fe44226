"""The benchmark: `python -m tests.bench [scenario ...] [--quick]`."""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import machine
from tests.bench.addresses import addresses
from tests.bench.intel import running_intel
from tests.bench.load import require_wrk
from tests.bench.products import usual_size
from tests.bench.report import CannotRun, Result, row, table
from tests.bench.transfers import AIRGAP_SETTINGS

# Each module has `run(folder: Path, quick: bool) -> Iterator[Result]`.
SCENARIOS = {
    "import": "intel_import",
    "unchanged": "intel_unchanged",
    "search": "intel_search",
    "fleet-writes": "fleet_writes",
    "fleet-growth": "fleet_growth",
    "fleet-preview": "fleet_preview",
    "fleet-streams": "fleet_streams",
    "fleet-crowd": "fleet_crowd",
    "logs": "logs",
    "agent-idle": "agent_idle",
    "agent-block": "agent_block",
    "hot-routes": "hot_routes",
}
# The scenarios of each of these two groups share one Vedette, which holds the addresses `known`.
# They have `measure(intel, folder, known, quick)`, and keep their order, since later ones write.
ON_A_HUNDRED_THOUSAND = {
    "lookups": "intel_lookups",
    "blocklist": "intel_blocklist",
    "stalls": "intel_stalls",
    "ingest": "intel_ingest",
}
ON_A_MILLION = {
    "million": "intel_million",  # which loads them itself
    "transfers": "transfers",
    "neighbours": "neighbours",
    "scan": "scan",
}
_MODULES = SCENARIOS | ON_A_HUNDRED_THOUSAND | ON_A_MILLION
# The range is for the neighbours' webhooks.
_SETTINGS = AIRGAP_SETTINGS | {"VEDETTE_CHANNEL_PRIVATE_RANGES": "127.0.0.1/32"}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("scenario", nargs="*", help=f"{', '.join(_MODULES)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the benchmark")
    options = parser.parse_args()
    if unknown := set(options.scenario) - _MODULES.keys():
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    # Unwinding stops the servers and removes their folders.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        require_wrk()
    except CannotRun as error:
        sys.exit(str(error))
    names = [name for name in _MODULES if name in (options.scenario or _MODULES)]
    started = time.monotonic()
    with _scenarios(options.quick) as scenario:
        results, failures = run({name: scenario(name) for name in names})
    print(f"\n{machine.description()}\nThe run took {time.monotonic() - started:,.0f} s.")
    if options.quick:
        print("A quick run: the sizes are small and the runs short, so the figures prove nothing.")
    for name, cause in failures.items():
        print(f"The scenario {name} failed, so the table and the count lack rows. {cause}")
    print(f"\n{table(results)}")
    sys.exit(bool(failures))


def run(scenarios: dict[str, Iterator[Result]]) -> tuple[list[Result], dict[str, str]]:
    """The rows, and the cause of each failure. A scenario that fails does not stop the next."""
    results, failures = [], {}
    for name, rows in scenarios.items():
        print(f"Running {name}", file=sys.stderr)
        started, ticks = time.monotonic(), machine.ticks()
        try:
            for result in rows:
                print(f"  {row(result)}", file=sys.stderr)
                results.append(result)
        except Exception as error:
            traceback.print_exc()
            failures[name] = f"{type(error).__name__}: {error}"
        seconds, stolen = time.monotonic() - started, machine.stolen_since(ticks)
        print(f"  {name} took {seconds:.0f} s. The machine's host took {stolen}.", file=sys.stderr)
    return results, failures


@contextmanager
def _scenarios(quick):
    """Yields a function that gives a scenario's rows. Nothing starts until they are asked for."""

    @lru_cache(maxsize=1)
    def shared(size):
        kept.close()
        folder = Path(kept.enter_context(TemporaryDirectory(prefix="vedette-bench-")))
        intel = kept.enter_context(running_intel(folder, _SETTINGS))
        return intel, addresses(0, size)

    def scenario(name):
        module = import_module(f"tests.bench.{_MODULES[name]}")
        with TemporaryDirectory(prefix="vedette-bench-") as folder:
            if name in SCENARIOS:
                yield from module.run(Path(folder), quick)
                return
            intel, known = shared(usual_size(quick) * (10 if name in ON_A_MILLION else 1))
            if name != "million" and (missing := known[intel.stored() :]):
                intel.load(missing)
            yield from module.measure(intel, Path(folder), known, quick)

    with ExitStack() as kept:
        yield scenario


if __name__ == "__main__":
    main()
