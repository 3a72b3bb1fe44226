"""Both products side by side, with the same addresses in them."""

from contextlib import contextmanager

from tests.bench.addresses import addresses
from tests.bench.crowdsec import running_crowdsec
from tests.bench.report import check


def usual_size(quick: bool) -> int:
    return 5_000 if quick else 100_000


@contextmanager
def crowdsec_beside(intel, folder, *, writers_overlap=False):
    values = addresses(0, intel.stored())
    with running_crowdsec(folder, writers_overlap=writers_overlap) as crowdsec:
        crowdsec.load(values)
        check_stored(crowdsec, len(values))
        intel.settle()
        yield crowdsec


def check_stored(product, expected: int) -> None:
    stored = product.stored()
    check(stored == expected, f"{product.name} holds {stored} addresses, not {expected}")
