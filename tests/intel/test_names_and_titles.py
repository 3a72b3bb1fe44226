"""What a file's name and its first line say of its entries."""

import pytest

from tests.support.samples import fresh, fresh_ip


def imported(intel, text, **query):
    headers = {"Authorization": f"Bearer {intel.token}"}
    intel.client.post("/api/import", content=text, params=query, headers=headers).raise_for_status()


@pytest.mark.parametrize(
    ("query", "tlp"),
    [
        ({"source": "TLP-RED_iocs.txt"}, "red"),
        ({"name": "desk:/shared/TLP_AMBER/iocs.txt"}, "amber"),
        ({"source": "TLP:AMBER+STRICT pack.txt"}, "amber+strict"),
        ({"source": "tlp-notes-redirects.txt"}, "clear"),
    ],
)
def test_a_marking_in_the_files_name_holds(world, query, tlp):
    imported(world.intel, address := fresh_ip(), **query)
    assert (world.intel.lookup(address).get("tlp") or "clear") == tlp


def test_a_reports_title_finds_its_indicators(world):
    family, name = fresh("family"), fresh("c2")
    text = f"# New {family} campaign\n\nThe loader then calls {name}[.]example for its orders.\n"
    imported(world.intel, text)
    assert [each["value"] for each in world.intel.get("/api/iocs", q=family)] == [f"{name}.example"]
