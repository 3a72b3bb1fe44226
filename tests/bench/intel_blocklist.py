"""Pulls of the whole blocklist, one at a time. Both products are offered gzip."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean

from tests.bench.addresses import addresses
from tests.bench.products import both_holding, usual_size
from tests.bench.report import at_least, check
from tests.bench.runs import alternate

_PAUSE_SECONDS = 0.05


def run(folder, quick):
    size = usual_size(quick)
    seconds, rounds = (1, 1) if quick else (3, 3)
    work = f"Blocklist of {size:,}"
    # CrowdSec records each pull, which is a second writer.
    with both_holding(addresses(0, size), folder, writers_overlap=True) as products:
        for state, measure, factor in (
            ("unchanged", _unchanged, 200),
            ("just after a change", _after_a_change, 5),
            ("while writes keep arriving", partial(_during_writes, seconds), 5),
        ):
            rates = alternate(*(partial(measure, product) for product in products), rounds=rounds)
            yield at_least(f"{work}, {state}", *rates, factor, unit="pulls/s", against="CrowdSec")
        intel = products[0]
        intel.settle()
        measures = partial(_during_repeats, seconds, intel), partial(_unchanged, intel)
        yield at_least(
            f"{work}, while writes change none of its members",
            *alternate(*measures, rounds=rounds),
            0.5,
            unit="pulls/s",
            against="unchanged",
        )


def _unchanged(product):
    _check_whole(product, product.pull())
    return _keep_pulling(product, 1)[0]


def _after_a_change(product):
    product.report(addresses(product.stored(), 1))
    pulled = product.pull()
    _check_whole(product, pulled)
    return 1 / pulled.seconds


def _during_writes(seconds, product):
    before = product.stored()
    rate, pulled, owed = _pull_after_each(
        product, seconds, addresses(before, 10_000), product.report
    )
    owed.update(addresses(0, before))
    check(product.entries(pulled) >= owed, f"{product.name}'s blocklist lacks an answered write")
    return rate


def _during_repeats(seconds, intel):
    _check_whole(intel, intel.pull())
    repeat = partial(intel.report, counted_as="updated")
    rate, pulled, repeated = _pull_after_each(intel, seconds, addresses(0, 5_000), repeat)
    check(repeated, "no repeated report was answered")
    _check_whole(intel, pulled)
    return rate


def _pull_after_each(product, seconds, values, report):
    """The rate, the last pull, and the values that were reported before it.

    Each pull comes after a new write, so that quick repeats cannot hide the slow pulls.
    """
    written, stop = threading.Event(), threading.Event()
    answered, owed = [], set()

    def write():
        for value in values:
            report([value])
            answered.append(value)
            written.set()
            if stop.wait(_PAUSE_SECONDS):
                return

    def await_write():
        written.wait(5)
        written.clear()
        owed.update(answered)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            rate, pulled = _keep_pulling(product, seconds, await_write)
        finally:
            stop.set()
        writer.result()
    return rate, pulled, owed


def _keep_pulling(product, seconds, wait=lambda: None):
    """Pulls a second of pulling, and the last of them."""
    times, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        wait()
        pulled = product.pull()
        times.append(pulled.seconds)
    return 1 / fmean(times), pulled


def _check_whole(product, pulled):
    wrong = product.entries(pulled) ^ set(addresses(0, product.stored()))
    check(not wrong, f"{product.name}'s blocklist is wrong about {len(wrong)} addresses")
