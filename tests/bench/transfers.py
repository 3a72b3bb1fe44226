"""Memory and stalls while all that is listed goes to an agent, and across an air gap."""

import json
import secrets
import time
from tempfile import TemporaryFile

from tests.bench.client import Client
from tests.bench.probe import longest_stall
from tests.bench.report import check, under
from tests.bench.runs import Workers
from tests.support.api import soon
from vedette_intel.airgap import bundle
from vedette_intel.model import reputation
from vedette_schema import signing
from vedette_schema.airgap import BundleHead
from vedette_schema.wire import Timestamp, encode

UPDATE = "/api/feeds/agent-update"
_LIMIT_MB, _LIMIT_MS = 300, 100
_KEY = secrets.token_bytes(32)
AIRGAP_SETTINGS = {
    "VEDETTE_AIRGAP_SIGNING_KEY": _KEY.hex(),
    "VEDETTE_AIRGAP_TRUSTED_KEYS": signing.public_key(_KEY),
}


def measure(intel, folder, known, quick):
    """`intel` lists the addresses `known`, and nothing else. It has `AIRGAP_SETTINGS`."""
    intel.settle()
    for service in ("intel", "fleet"):
        yield from _full_update(intel, service, known)
    yield from _airgap(intel, "export", folder / "bundle", len(known))
    with (folder / "bundle").open("rb") as file:
        exported = {each.key for each in bundle.read(file, [signing.public_key(_KEY)]).entries()}
    check(exported == set(known), "the bundle is not the addresses imported")


def airgap_import(intel, folder, values):
    """Of a bundle as an export writes it, but for its order: a sorted one is less work."""
    now, path = Timestamp.of(time.time()), folder / "bundle"
    head = BundleHead("bundle_bench", 1, now, None, None, len(values), 0, 0, 0)
    level = reputation.level(2.4, now.timestamp(), "ip")
    metadata = {"country": "US", "mitreIds": ["T1595"]}
    entries = (
        bundle.Listed(each, "ip", level, now, now, ["scanner"], [], metadata) for each in values
    )
    with TemporaryFile(dir=folder) as lines, path.open("wb") as file:
        lines.writelines(encode(each) + b"\n" for each in entries)
        file.writelines(bundle.write(_KEY, head, lines)[1])
    return _airgap(intel, "import", path, len(values))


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


def _airgap(intel, verb, path, count):
    def run():
        done = intel.stack.vedette("airgap", verb, str(path))
        check(f"indicators {count:,}," in done.stdout, f"airgap {verb}: {done.stdout}{done.stderr}")

    return _watched(f"an airgap {verb} of {count:,}", intel.stack, "intel", run)


def _watched(during, stack, service, work):
    workers = Workers(stack, service)
    workers.reset_peaks()
    stall = longest_stall(stack.url(service), work)
    return [
        under(f"Peak memory during {during}", workers.largest().peak, _LIMIT_MB, unit="MB"),
        under(f"Longest stall during {during}", stall, _LIMIT_MS, unit="ms"),
    ]
