"""The benchmark: `python -m tests.bench [scenario ...] [--quick]`."""

import argparse
import signal
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.bench import machine
from tests.bench.load import require_wrk
from tests.bench.report import CannotRun, WrongAnswer, row, table

# Each module has `run(folder: Path, quick: bool) -> Iterator[Result]`.
SCENARIOS = {
    "lookups": "intel_lookups",
    "ingest": "intel_ingest",
    "import": "intel_import",
    "blocklist": "intel_blocklist",
    "stalls": "intel_stalls",
    "million": "intel_million",
    "scan": "scan",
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
    "neighbours": "neighbours",
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("scenario", nargs="*", help=f"{', '.join(SCENARIOS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the benchmark")
    options = parser.parse_args()
    if unknown := set(options.scenario) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    # Unwinding stops the servers and removes their folders.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        require_wrk()
        results = [r for name in options.scenario or SCENARIOS for r in run(name, options.quick)]
    except WrongAnswer as error:
        sys.exit(f"Stopped by a wrong answer, after the rows above: {error}")
    except CannotRun as error:
        sys.exit(str(error))
    print(f"\n{machine.description()}")
    if options.quick:
        print("A quick run: the sizes are small and the runs short, so the figures prove nothing.")
    print(f"\n{table(results)}")


def run(name, quick):
    scenario = import_module(f"tests.bench.{SCENARIOS[name]}").run
    print(f"Running {name}", file=sys.stderr)
    ticks = machine.ticks()
    with tempfile.TemporaryDirectory(prefix="vedette-bench-") as folder:
        for result in scenario(Path(folder), quick):
            print(f"  {row(result)}", file=sys.stderr)
            yield result
    print(f"  Time taken by the machine's host: {machine.stolen_since(ticks)}", file=sys.stderr)


if __name__ == "__main__":
    main()
