"""Pulls of the whole blocklist, one at a time. Both products are offered gzip."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import fmean

from tests.bench.addresses import addresses
from tests.bench.products import crowdsec_beside
from tests.bench.report import at_least, check, rate
from tests.bench.runs import alternate

_PAUSE_SECONDS = 0.05
# A worker hears of another's write at its next poll, four times a second.
_NOTICE_SECONDS = 1


def measure(intel, folder, known, quick):
    work, rounds = f"Blocklist of {len(known):,}", 1 if quick else 3
    # CrowdSec records each pull, which is a second writer.
    with crowdsec_beside(intel, folder, writers_overlap=True) as crowdsec:
        _warm(intel)
        repeats, unchanged, first = alternate(
            partial(_during_repeats, intel, each_after_a_write=False),
            partial(_unchanged, intel),
            partial(_during_repeats, intel, each_after_a_write=True),
            rounds=rounds,
        )
        state = f"{work}, while writes change none of its members"
        yield at_least(state, first, unchanged, 0.5, unit="pulls/s", against="unchanged")
        yield rate(f"{state}, pulled without waiting for each write", repeats)
        # One pull takes CrowdSec seconds, so it has one round.
        compared = partial(at_least, unit="pulls/s", against="CrowdSec")
        yield compared(f"{work}, unchanged", unchanged, _unchanged(crowdsec), 200)
        for state, pulls in (
            ("just after a change", _after_a_change),
            ("while writes keep arriving", _during_writes),
        ):
            [ours] = alternate(partial(pulls, intel), rounds=rounds)
            yield compared(f"{work}, {state}", ours, pulls(crowdsec), 5)


def _warm(intel):
    """Each pull has a new connection, so these reach every worker."""
    for _ in range(50):
        intel.pull()


def _unchanged(product):
    per_second, pulled = _keep_pulling(product, 1)
    _check_whole(product, pulled)
    return per_second


def _after_a_change(product):
    """The time runs until a pull has the change."""
    [value] = addresses(product.stored(), 1)
    product.report([value])
    started = time.perf_counter()

    waited, pulled = 0, product.pull()
    while value not in product.entries(pulled) and waited < _NOTICE_SECONDS:
        waited, pulled = time.perf_counter() - started, product.pull()
    _check_whole(product, pulled)
    return 1 / (waited + pulled.seconds)


def _during_writes(product):
    before = product.stored()
    with _writing(addresses(before, 10_000), product.report) as (written, answered):
        per_second, pulled = _keep_pulling(product, 1.5, written)
        due = time.monotonic() - pulled.seconds - _NOTICE_SECONDS
    owed = {*addresses(0, before), *(value for value, at in answered.items() if at < due)}
    check(product.entries(pulled) >= owed, f"{product.name}'s blocklist lacks an answered write")
    return per_second


def _during_repeats(intel, *, each_after_a_write):
    """Pulls follow each other as they do when nothing is written, unless each awaits a write.

    Those that do all meet the work that the write leaves behind: the relay, NATS and fleet.
    """
    repeat = partial(intel.report, counted_as="updated")
    with _writing(addresses(0, 5_000), repeat) as (written, answered):
        per_second, pulled = _keep_pulling(intel, 1, written if each_after_a_write else None)
    check(len(answered) > 1, "the repeated reports were not answered")
    _check_whole(intel, pulled)
    return per_second


@contextmanager
def _writing(values, report):
    """Gives an event that each write sets, and when each value was answered."""
    written, stop, answered = threading.Event(), threading.Event(), {}

    def write():
        for value in values:
            report([value])
            answered[value] = time.monotonic()
            written.set()
            if stop.wait(_PAUSE_SECONDS):
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            written.wait(5)
            yield written, answered
        finally:
            stop.set()
        writer.result()


def _keep_pulling(product, seconds, written=None):
    """Pulls a second of pulling, and the last of them.

    With `written`, each comes after a new write, so that quick repeats cannot hide the slow pulls.
    """
    times, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        if written:
            written.wait(5)
            written.clear()
        pulled = product.pull()
        times.append(pulled.seconds)
    return 1 / fmean(times), pulled


def _check_whole(product, pulled):
    wrong = product.entries(pulled) ^ set(addresses(0, product.stored()))
    check(not wrong, f"{product.name}'s blocklist is wrong about {len(wrong)} addresses")
