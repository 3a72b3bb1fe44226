"""One round: faults under load, the recovery, then the checks."""

import math
import time

from tests.support.api import soon
from tests.system.chaos.checks import Recovery, recovery, verify
from tests.system.chaos.deployment import freeze, kill
from tests.system.chaos.faults import inflict


def write_more(writers, count, *kinds):
    """Wait until `count` more writes of each kind are acknowledged."""
    goal = {kind: writers.counts[kind] + count for kind in kinds or writers.counts}
    soon(lambda: writers.refused or all(writers.counts[k] >= n for k, n in goal.items()))
    assert not writers.refused, writers.refused


def warm_up(deployment, writers):
    """Until the operator's key has reached them, intel and fleet rightly refuse it."""
    recovery(deployment, writers)
    with writers.writing():
        write_more(writers, 3)
        recovery(deployment, writers)


def survive(deployment, writers, faults, renew_nats_after=math.inf):
    """Returns how long the recovery took, from lifting the last fault."""
    print(*sorted(faults, key=lambda fault: fault.begins), sep="\n", flush=True)
    with writers.writing():
        inflict(deployment, faults)
        times = recovery(deployment, writers, renew_nats_after)
    print(
        f"Agreed after {times.agreed:.1f} s, published after {times.published:.1f} s.\n", flush=True
    )
    verify(deployment, writers)
    return times


def fail_over(deployment, writers):
    """Returns how long the recovery took, from asking for the promotion.

    The primary is frozen, which is harder than killed: it closes nothing and refuses nobody.
    """
    primary, standby = deployment.postgres, deployment.add_standby()
    with writers.writing():
        write_more(writers, 10)
        try:
            freeze([primary])
            began = time.monotonic()
            deployment.promote(standby)
            promotion = time.monotonic() - began
            times = Recovery(*(promotion + each for each in recovery(deployment, writers)))
        finally:
            kill([primary])
    print(
        f"Failover: agreed after {times.agreed:.1f} s, published after {times.published:.1f} s.\n",
        flush=True,
    )
    verify(deployment, writers)
    return times
