import pytest

from tests.support.samples import fresh, fresh_ip, submit, threat
from vedette_intel.indicators.context import search
from vedette_intel.indicators.context.audience import Audience
from vedette_schema.indicators import indicator_id

MEMBER = Audience("default", 4, is_trusted=True, is_member=True)
NEIGHBOUR = MEMBER._replace(reader_org="another")
STRANGER = NEIGHBOUR._replace(is_trusted=False)


@pytest.fixture
def finds(world):
    def finds(how, audience, text):
        found = how(audience, text)
        return set(world.transact("intel", lambda tx: tx.values(found.sql, **found.params)))

    return finds


def imported(world, value, tag="", malware="", comment="", **options):
    table = f"ip,tags,malware,comment\n{value},{tag},{malware},{comment}\n"
    return world.intel.post("/api/import", table.encode(), **options)["id"]


def test_context_is_found_in_any_case_until_its_import_is_undone(world, finds):
    value, tag, family = fresh_ip(), fresh("Größe"), fresh("Émotet")
    made = imported(world, value, tag, family, "Hit 100% of the Bank")
    asked = [
        (search.tagged, tag.upper()),
        (search.of_malware, family.upper()),
        (search.mentioning, family[1:].upper()),
        (search.mentioning, "0% OF the bank"),
    ]
    for how, text in asked:
        assert finds(how, MEMBER, text) == {indicator_id(value)}
    assert not finds(search.tagged, MEMBER, tag[1:])
    world.intel.delete(f"/api/imports/{made}")
    assert not any(finds(how, MEMBER, text) for how, text in asked)


def test_a_search_finds_only_what_its_reader_may_see(world, finds):
    tag, comment, marked = fresh(), fresh(), fresh()
    imported(world, value := fresh_ip(), tag, comment=comment)
    imported(world, value, marked, tlp="red")
    assert finds(search.tagged, NEIGHBOUR, tag) == finds(search.mentioning, NEIGHBOUR, tag) != set()
    assert not finds(search.tagged, STRANGER, tag)
    assert finds(search.mentioning, MEMBER, comment)
    assert not finds(search.mentioning, NEIGHBOUR, comment)
    for how in (search.tagged, search.mentioning):
        assert finds(how, MEMBER, marked)
        assert not finds(how, NEIGHBOUR, marked)
        assert not finds(how, MEMBER._replace(reader_ceiling=2), marked)


def test_a_reports_metadata_names_a_family_too(world, finds):
    family = fresh("Qakbot")
    reports = [threat(metadata={"malware": said}) for said in (family, ["Other", family])]
    submit(world.intel, *reports)
    ids = {indicator_id(each["value"]) for each in reports}
    assert finds(search.of_malware, NEIGHBOUR, family.upper()) == ids
    assert not finds(search.of_malware, STRANGER, family)
