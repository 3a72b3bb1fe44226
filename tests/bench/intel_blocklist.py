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


def _unchanged(product):
    _check_whole(product, product.pull())
    return _keep_pulling(product, 1)[0]


def _after_a_change(product):
    product.report(addresses(product.stored(), 1))
    pulled = product.pull()
    _check_whole(product, pulled)
    return 1 / pulled.seconds


def _during_writes(seconds, product):
    """Each pull comes after a new write, so that quick repeats cannot hide the slow pulls."""
    before, written, stop = product.stored(), threading.Event(), threading.Event()
    answered, owed = [], set(addresses(0, before))

    def write():
        for value in addresses(before, 10_000):
            product.report([value])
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
    check(product.entries(pulled) >= owed, f"{product.name}'s blocklist lacks an answered write")
    return rate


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
