import io
from collections import Counter

import pytest

from tests.support.samples import real_data
from vedette_intel.intake.imports.entry import Entry
from vedette_intel.intake.imports.files import text
from vedette_intel.intake.imports.readers import dispatch

COUNTS = {
    "feeds/ipsum.txt.gz": {"ip": 120430},
    "feeds/blocklist_de_ssh.ipset": {"ip": 21270},
    "feeds/firehol_level1.netset": {"ip": 2759},
    "feeds/feodo-ipblocklist-2021.csv": {"ip": 370},
    "feeds/phishing-domains.txt.gz": {"domain": 21287},
    "feeds/scamblocklist-hosts.txt": {"domain": 2214},
    "feeds/scamblocklist-adguard.txt": {"domain": 949},
    "feeds/phishing-links.txt": {"url": 6376},
    "feeds/urlhaus-recent-2022.csv": {"url": 150},
    "feeds/urlhaus-recent-2025.csv.gz": {"url": 6000},
    "feeds/threatfox-recent.json.gz": {"ip": 1752, "domain": 1198, "url": 408, "hash": 461},
    "feeds/malwarebazaar-md5.txt": {"hash": 507},
    "feeds/eset-gamaredon.sha256": {"hash": 73},
    "feeds/cisa-kev.csv.gz": {"cve": 1404},
    "feeds/cisa-kev.json.gz": {"cve": 1404},
    "reports/volexity-disgomoji.csv": {"ip": 5, "domain": 103, "hash": 135},
    "reports/volexity-charmingcypress.csv": {"ip": 3, "domain": 20, "hash": 81},
    "stix-misp/mvt-rcs-lab.stix2": {"domain": 26, "hash": 9},
    "stix-misp/mvt-triangulation.stix2": {"domain": 75, "email": 36},
    "stix-misp/unit42-pikabot-meduza.stix.json": {"ip": 1, "domain": 2, "url": 20, "hash": 8},
    "stix-misp/eset-gelsemium.misp.json": {"hash": 153},
    "stix-misp/eset-telebots.misp.json": {"ip": 3, "hash": 66},
    "stix-misp/eset-cloudmensis.misp.json": {"hash": 9},
    "stix-misp/eset-turla-comrat.misp.json": {},
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_real_file_gives_its_distinct_indicators_with_no_options(name):
    content = real_data(name).read_bytes()

    _, items = dispatch.read(text.TextFile(io.BytesIO(content), 2**30).lines, None)

    entries = [item for item in items if isinstance(item, Entry) and not item.context]
    found = {(entry.indicator.type, entry.indicator.value) for entry in entries}
    assert Counter(kind for kind, _ in found) == COUNTS[name]
