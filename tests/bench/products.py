"""Both products side by side, with the same addresses in them."""

from contextlib import contextmanager

from tests.bench.crowdsec import running_crowdsec
from tests.bench.intel import running_intel
from tests.bench.report import check


def usual_size(quick: bool) -> int:
    return 5_000 if quick else 100_000


@contextmanager
def both_holding(values, folder, *, writers_overlap=False):
    with (
        running_intel(folder) as intel,
        running_crowdsec(folder, writers_overlap=writers_overlap) as crowdsec,
    ):
        # CrowdSec first, to finish before its housekeeping, which writes once a minute.
        for product in (crowdsec, intel):
            product.load(values)
            check_stored(product, len(values))
        intel.settle()
        yield intel, crowdsec


def check_stored(product, expected: int) -> None:
    stored = product.stored()
    check(stored == expected, f"{product.name} holds {stored} addresses, not {expected}")
