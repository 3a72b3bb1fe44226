"""Memory and stalls while all that is listed goes to an agent, and across an air gap."""

import json
import secrets
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.client import Client
from tests.bench.intel import running_intel
from tests.bench.probe import longest_stall
from tests.bench.report import check, under
from tests.bench.runs import Workers
from tests.support.api import soon
from vedette_schema import signing

UPDATE = "/api/feeds/agent-update"
_LIMIT_MB, _LIMIT_MS = 300, 100
_KEY = secrets.token_bytes(32)
AIRGAP_SETTINGS = {
    "VEDETTE_AIRGAP_SIGNING_KEY": _KEY.hex(),
    "VEDETTE_AIRGAP_TRUSTED_KEYS": signing.public_key(_KEY),
}


def measure(intel, folder, known, quick):
    """`intel` lists the addresses `known`, and nothing else. It has `AIRGAP_SETTINGS`."""
    stack, size = intel.stack, f"{len(known):,}"
    intel.settle()
    for service in ("intel", "fleet"):
        yield from _full_update(intel, service, known)
    with TemporaryDirectory(dir=folder) as fresh:
        bundle = Path(fresh, "bundle")
        export = partial(_airgap, stack, "export", bundle, size)
        yield from _watched(f"an airgap export of {size}", stack, "intel", export)
        with running_intel(Path(fresh), AIRGAP_SETTINGS) as inside:
            take = partial(_airgap, inside.stack, "import", bundle, size)
            yield from _watched(f"an airgap import of {size}", inside.stack, "intel", take)
            check(inside.entries(inside.pull()) == set(known), "inside lists other addresses")


def _full_update(intel, service, known):
    """Each service is asked as an agent asks it, and has not built this update before."""
    client, answers = Client(intel.stack.url(service), intel.client.headers), []

    def fetch():
        answers.append(client.get(UPDATE, {"Accept-Encoding": "gzip"}))

    def holds_all():
        rows[:] = _watched(work, intel.stack, service, fetch)
        return len(listed()) >= len(known)

    def listed():
        return json.loads(answers[-1].text())["data"]["iocs"]["ipBlocklist"]

    work, rows = f"a full agent update of {len(known):,} from {service}", []
    soon(holds_all, seconds=300)  # fleet may still be copying
    check(sorted(listed()) == sorted(known), f"{service}'s update is not the addresses imported")
    return rows


def _airgap(stack, verb, bundle, size):
    done = stack.vedette("airgap", verb, str(bundle))
    check(f"indicators {size}," in done.stdout, f"airgap {verb}: {done.stdout}{done.stderr}")


def _watched(during, stack, service, work):
    workers = Workers(stack, service)
    workers.reset_peaks()
    stall = longest_stall(stack.url(service), work)
    return [
        under(f"Peak memory during {during}", workers.largest().peak, _LIMIT_MB, unit="MB"),
        under(f"Longest stall during {during}", stall, _LIMIT_MS, unit="ms"),
    ]
