"""Indicators, the allowlist and feeds."""

from types import SimpleNamespace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.samples import sign_up, submit, threat

pytestmark = pytest.mark.slow


def test_a_public_suffix_is_allowlisted_only_once_its_effect_is_confirmed(operator, apis):
    intel, url = apis["intel"], "http://a.example.me.uk/x"
    submit(intel, threat("a.example.me.uk", "domain"))
    intel.post("/api/sightings", {"value": url, "source": "helpdesk", "type": "false-positive"})
    operator.visit(f"#/lookup?value={quote(url, safe='')}")
    operator.shows("Listed as a part of a.example.me.uk")
    expect(operator.rows("False positives")).to_contain_text("helpdesk")

    operator.visit("#/allowlist")
    operator.press("New entry")
    fields = {"Address, range, domain, URL or hash": "me.uk", "Reason": "Ours"}
    operator.fill(fields, "Add to allowlist")
    expect(operator.page.get_by_role("dialog", name="Never block this")).to_have_count(0)
    assert intel.lookup(url)["listed"]
    expect(operator.page.get_by_role("button", name="Cancel")).to_be_focused()
    operator.confirm("would unlist 1 entry", "Allowlist all of it")
    assert not intel.lookup(url)["listed"]
    (note,) = operator.errors
    assert "400" in note
    operator.errors.clear()


def test_a_marked_value_is_allowlisted_only_once_its_disclosure_is_confirmed(operator, apis):
    intel, value = apis["intel"], "disclosed.example"
    submit(intel, threat(value, "domain", tlp="amber"))
    operator.visit("#/allowlist")
    operator.press("New entry")
    fields = {"Address, range, domain, URL or hash": value, "Reason": "Ours"}
    operator.fill(fields, "Add to allowlist")
    expect(operator.page.get_by_role("dialog", name="Never block this")).to_have_count(0)
    assert intel.lookup(value)["listed"]
    operator.confirm("TLP:AMBER", "Allowlist and disclose")
    assert not intel.lookup(value)["listed"]
    (note,) = operator.errors
    assert "409" in note
    operator.errors.clear()


def test_a_recipe_has_intels_address_and_the_key_filled_in(operator, stack):
    operator.visit("#/feeds?for=opnsense")
    operator.page.get_by_role("textbox", name="Feed key").fill("key_pasted")
    address = f"{stack.url('intel')}/api/feeds/ip-blocklist?comments=false&limit=150000"
    expect(operator.main.locator("pre")).to_have_text([address, "key_pasted"])


def test_removing_an_allowlist_entry_removes_fleets_own_too(operator, apis, stack):
    value, fleet = "203.0.113.110", apis["fleet"]
    theirs = fleet.using(sign_up(SimpleNamespace(**apis)).token)
    theirs.post("/api/allowlist", {"value": value, "reason": "Theirs"})
    allowed = stack.vedette("allow", value, "--reason", "Office")
    assert allowed.returncode == 0, allowed.stderr
    assert fleet.total("/api/allowlist", value=value) == 2

    operator.visit("#/allowlist")
    row = operator.rows("Entries").filter(has_text=value)
    row.get_by_role("button", name="Remove").click()
    operator.confirm("fleet has an entry of its own", "Remove entry")
    assert [entry["reason"] for entry in fleet.get("/api/allowlist", value=value)] == ["Theirs"]
    soon(lambda: fleet.get("/api/why", value=value)["exemptions"] == [])


def test_removing_an_allowlist_entry_warns_if_fleet_does_not_answer(operator, apis, stack):
    apis["intel"].post("/api/allowlist", {"value": "203.0.113.111", "reason": "Office"})
    operator.page.route(f"{stack.url('fleet')}/api/allowlist?*", lambda route: route.abort())
    operator.visit("#/allowlist")
    operator.rows("Entries").filter(has_text="203.0.113.111").get_by_role("button").click()
    operator.confirm("203.0.113.111", "Remove entry")

    expect(operator.page.locator("#toasts")).to_contain_text("Fleet may still have an entry")
    (note,) = operator.errors
    assert "ERR_FAILED" in note
    operator.errors.clear()


def test_an_indicator_is_never_a_link(operator, apis):
    url = "http://bad.example/login"
    submit(apis["intel"], threat(url, "url"))

    for address in ("#/indicators", f"#/lookup?value={quote(url, safe='')}"):
        operator.visit(address)
        operator.shows(url)
        expect(operator.main.locator("a", has_text=url)).to_have_count(0)
        expect(operator.main.locator("a:not([href^='#'])")).to_have_count(0)
