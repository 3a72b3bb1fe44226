"""`make chaos`. docs/operations/outages.md says what it does."""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from tests.system.chaos.checks import Recovery
from tests.system.chaos.deployment import deployed
from tests.system.chaos.faults import plan
from tests.system.chaos.rounds import fail_over, survive, warm_up
from tests.system.chaos.writers import Writers

TARGET_SECONDS = 10
# Such a round misses the target, but the run goes on to check the others.
RENEW_NATS_SECONDS = 45


def main():
    parser = argparse.ArgumentParser(prog="make chaos")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("FAULTS must be at least 1")
    folder = Path(tempfile.mkdtemp(prefix="vedette-chaos-"))
    print(f"SEED={options.seed}. A failure leaves the logs in {folder}.\n", flush=True)
    with deployed(folder) as deployment:
        writers = Writers(deployment)
        warm_up(deployment, writers)
        rounds = plan(options.faults, options.seed)
        times = [survive(deployment, writers, each, RENEW_NATS_SECONDS) for each in rounds]
        times.append(fail_over(deployment, writers))
    print(f"After {options.faults} faults and a failover, each acknowledged write is stored once.")
    print(f"Writes: {writers.counts}\nRetries: {dict(writers.retried)}")
    for stage, seconds in zip(Recovery._fields, zip(*times, strict=True), strict=True):
        print(f"All {stage}: median {statistics.median(seconds):.1f} s, most {max(seconds):.1f} s")
    if slow := sum(each.published > TARGET_SECONDS for each in times):
        sys.exit(f"{slow} of {len(times)} recoveries took over {TARGET_SECONDS} s.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
