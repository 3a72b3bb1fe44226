"""Indicators, campaigns, the allowlist, pins and feeds."""

import csv
import ipaddress
import json
import re
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP
from tests.support.samples import PASSWORD, enrol, sign_up, submit, threat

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
    operator.fill({"Address, range, domain, URL or hash": "me.uk"}, "Continue")
    expect(operator.page.get_by_text("It covers 1 known indicator.")).to_be_visible()
    operator.fill({"Reason": "Ours"}, "Add to allowlist")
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
    operator.fill({"Address, range, domain, URL or hash": value}, "Continue")
    operator.fill({"Reason": "Ours"}, "Add to allowlist")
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


def choose(console, **choices):
    for label, choice in choices.items():
        console.page.get_by_role("combobox", name=label).select_option(choice)


def export(console, says, file_format):
    console.press("Export")
    choose(console, Format=file_format)
    with console.page.expect_download() as download:
        console.confirm(says, "Download")
    return download.value.suggested_filename, download.value.path().read_text()


def test_every_defanged_indicator_of_a_paragraph_is_looked_up(operator):
    digest = "5d" * 32
    paragraph = (
        "The loader (first[.]example) calls hxxps://second[.]example/gate.php, then "
        "198.51.100[.]21:8443 and 198[.]51[.]100[.]22. Fallbacks: “third[.]example”, "
        "fourth(.)example; fifth[dot]example and 198.51.100[.]23. Mail came from "
        f"billing[@]sixth[.]example, with a link to hxxp://seventh[.]example/a. Its hash is "
        f"{digest}, and it reports to eighth[.]example."
    )
    operator.visit("#/indicators")
    operator.fill({"Paste anything": paragraph}, "Look up")
    operator.shows("12 indicators, 0 listed.")
    assert {*operator.rows("Results").locator("code").all_inner_texts()} == {
        *(f"{name}.example" for name in ("first", "third", "fourth", "fifth")),
        *(f"198.51.100.{last}" for last in (21, 22, 23)),
        *("https://second.example/gate.php", "http://seventh.example/a"),
        *("billing@sixth.example", digest, "eighth.example"),
    }


def test_a_search_is_filtered_and_exported_in_every_format(operator, apis):
    submit(
        apis["intel"],
        threat("one.searched.example", "domain", category="phishing", source="desk"),
        threat("two.searched.example", "domain", category="phishing"),
        threat("three.searched.example", "domain", category="c2", source="desk"),
        threat("elsewhere.example", "domain", category="phishing", source="desk"),
    )
    operator.visit("#/indicators")
    choose(operator, Category="phishing")
    operator.main.get_by_text("More filters").click()
    operator.fill({"Text or range": "searched", "Source": "desk"}, "Filter")
    expect(operator.rows("Indicators").locator("code")).to_have_text(["one.searched.example"])
    expect(operator.main.get_by_role("textbox", name="Source")).to_have_value("desk")

    marks = {
        "csv": "value,type",
        "stix": '"bundle"',
        "misp": '"Event"',
        "jsonl": '"whitelistReason"',
    }
    for file_format, mark in marks.items():
        name, text = export(operator, "1 indicator", file_format)
        assert name.startswith(f"indicators.{file_format}")
        assert mark in text
        assert {*re.findall(r"[a-z.]+\.example", text)} == {"one.searched.example"}


def test_the_search_has_a_control_for_each_of_intels_filters(operator, apis):
    schema = apis["intel"].send("GET", "/schema/openapi.json").json()
    known = {each["name"] for each in schema["paths"]["/api/iocs"]["get"]["parameters"]}
    operator.visit("#/indicators")
    names = operator.main.locator(".filters [name]").evaluate_all("all => all.map(c => c.name)")
    assert {*names} == known - {"page", "limit", "exact"}


def test_a_lower_bound_is_not_given_as_the_total(operator, apis):
    first = ipaddress.ip_address("2001:db8:7::1")
    apis["intel"].post("/api/import", "\n".join(str(first + 2 * n) for n in range(1100)))
    operator.visit("#/indicators?within=2001:db8:7::/48")
    operator.shows("Found at least")
    expect(operator.main).not_to_contain_text("in all")
    _, text = export(operator, "at least", "csv")
    assert len([*csv.DictReader(text.splitlines())]) == 1100
    operator.main.get_by_role("link", name="Count and sort them all").click()
    operator.shows("Found 1,100 indicators")


def test_a_campaign_is_renamed_and_exported(operator, apis):
    intel = apis["intel"]
    submit(intel, threat("member.example", "domain", metadata={"campaign": "Ebb"}))
    (campaign,) = soon(lambda: intel.lookup("member.example")["campaigns"])
    operator.visit(f"#/campaigns/{campaign}")
    operator.press("Rename")
    operator.fill({"Name": "Ebb Tide"}, "Save")
    expect(operator.main.get_by_role("heading", name="Ebb Tide")).to_be_visible()
    name, text = export(operator, "1 indicator", "misp")
    event = json.loads(text)["Event"]
    assert (name, event["info"]) == ("Ebb Tide.misp.json", "Ebb Tide")
    assert [each["value"] for each in event["Attribute"]] == ["member.example"]


def test_a_value_is_reported_annotated_disputed_and_retracted(operator, apis):
    intel, value = apis["intel"], "203.0.113.120"
    operator.visit("#/indicators")
    operator.press("Report a value")
    operator.fill({"Address, range, domain, URL or hash": "203.0.113[.]120"}, "Continue")
    dialog = operator.page.get_by_role("dialog")
    for label, choice in {"Marking": "amber", "Category": "c2"}.items():
        dialog.get_by_role("combobox", name=label).select_option(choice)
    operator.press("Send report")
    expect(operator.main.get_by_role("heading", name=value)).to_contain_text("listedTLP:AMBER")
    assert intel.lookup(value)["category"] == "c2"
    assert f"#/address?value={value}" in operator.links(operator.main)

    operator.press("Add tags or a note")
    expect(operator.page.get_by_role("combobox", name="Marking")).to_have_value("amber")
    operator.fill({"Tags, with commas between": "case 7, stale", "Note": MARKUP}, "Save")
    notes = operator.rows("Tags and notes")
    notes.filter(has_text="stale").get_by_role("button").click()
    operator.confirm("stale", "Remove tag")
    expect(notes).to_have_count(2)
    operator.shows(MARKUP)
    assert {each["text"] for each in intel.lookup(value)["annotations"]} == {"case 7", MARKUP}

    operator.press("False positive")
    operator.confirm("changes no score", "Mark it")
    expect(operator.rows("False positives")).to_contain_text("TLP:AMBER")

    operator.press("Retract")
    expect(operator.page.get_by_role("dialog")).to_contain_text("deletes 1 piece of evidence")
    operator.fill({"Reason": "A mistake"}, "Retract evidence")
    operator.shows("Not listed")
    assert not intel.lookup(value)["listed"]


def test_a_report_starts_at_the_marking_of_an_unlisted_range_around_it(operator, apis):
    intel, value = apis["intel"], "198.51.100.201"
    submit(intel, threat("198.51.100.200/29", tlp="amber", confidence=0.05))
    assert not intel.lookup(value)["listed"]
    marking = operator.page.get_by_role("combobox", name="Marking")
    operator.visit("#/indicators")
    operator.press("Report a value")
    operator.fill({"Address, range, domain, URL or hash": value}, "Continue")
    expect(marking).to_have_value("amber")
    operator.press("Send report")
    expect(operator.main.get_by_role("heading", name=value)).to_contain_text("TLP:AMBER")

    operator.visit("#/lookup?value=198.51.100.202")
    operator.press("Report")
    expect(marking).to_have_value("amber")


def test_evidence_has_names_and_context_and_is_retracted_piece_by_piece(operator, apis):
    value = "203.0.113.121"
    key = apis["account"].post("/api/keys", {"name": "Mail gateway", "role": "reporter"})
    gateway = apis["intel"].using(key["key"])
    soon(lambda: submit(gateway, threat(value, source="gateway")))
    file = f"ip,malware\n{value},Emotet\n"
    imported = apis["intel"].post("/api/import", file, name="week.csv", source="partner")
    operator.visit(f"#/lookup?value={value}")
    direct = operator.rows("Evidence").filter(has_text="Mail gateway")
    expect(direct).to_have_count(1)
    expect(operator.main).not_to_contain_text(re.compile(r"(kid|user|org|imp)_"))
    links = {*operator.links(operator.main)}
    assert {f"#/imports/{imported['id']}", "#/indicators?malware=Emotet"} <= links

    direct.get_by_role("button").click()
    expect(operator.page.get_by_role("dialog")).to_contain_text("1 other piece will stay")
    operator.fill({"Reason": "A mistake"}, "Retract evidence")
    expect(operator.rows("Evidence")).to_have_text([re.compile("partner.*import week.csv")])


def test_a_pin_says_how_much_it_blocks_and_is_removed(operator, apis):
    intel, value = apis["intel"], "192.0.2.64/28"
    operator.visit("#/pins")
    operator.press("New pin")
    operator.fill({"Address, range, domain, URL or hash": value}, "Continue")
    expect(operator.page.get_by_role("dialog", name="Keep this")).to_contain_text("16 addresses")
    operator.fill({"Reason": "Ordered"}, "Pin it")
    expect(operator.rows("Pins")).to_contain_text("Ordered")
    assert intel.lookup(value)["listed"]
    operator.press("Remove")
    operator.confirm(value, "Remove pin")
    operator.shows("No pins")
    assert not intel.lookup(value)["listed"]


def test_an_untrusted_organisation_is_offered_only_what_it_may_do(console, admin, apis):
    submit(apis["intel"], threat("203.0.113.122"))
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/lookup?value=203.0.113.122")
    offered = ["Copy", "Report", "False positive", "Add tags or a note"]
    expect(console.main.locator(".card button")).to_have_text(offered)
    assert not {"#/allowlist", "#/pins"} & {*console.links(console.menu)}


def test_an_admin_makes_a_feed_key_in_the_recipe(operator, apis):
    submit(apis["intel"], threat("203.0.113.123"))
    operator.visit("#/feeds?for=opnsense")
    operator.press("Create a feed key")
    operator.press("Create")
    snippet = operator.main.locator("pre").last
    expect(snippet).to_contain_text("key_")
    firewall = apis["intel"].using(snippet.inner_text())
    assert "203.0.113.123" in soon(firewall.blocklist)
    firewall.refused(403, "GET", "/api/allowlist")


def test_an_address_that_only_fleet_blocks_is_said_to_be_blocked(console, fleet):
    fleet.post("/api/blocks", {"value": "203.0.113.201", "reason": "Noisy", "duration": "1h"})
    console.visit("#/lookup?value=203.0.113.201")
    console.shows("On your hosts, this address is blocked by fleet.")
    console.main.get_by_role("link", name="See why").click()
    expect(console.rows("Blocks")).to_contain_text(["Noisy"])


@pytest.mark.usefixtures("fleet")
def test_a_page_that_is_out_of_reach_says_what_it_needs(console):
    console.visit("#/allowlist")
    console.shows("“Allowlist” needs a trusted organisation.")
    console.visit("#/subscriptions")
    console.shows("You have the admin role. Ask the operator of this Vedette.")


def test_the_audit_log_words_ids_and_routes(operator, apis):
    agent = enrol(apis["fleet"])
    apis["fleet"].put(f"/api/policy/agent/{agent.id}/overrides", {"rules": []})
    operator.visit("#/audit?service=fleet&action=update")
    expect(operator.rows("Audit log").first).to_contain_text(f"{agent.hostname}: 0 rules")

    worded = """async () => {
        const { details, subject } = await import("./pages/admin/entries.js");
        const { forPeople } = await import("./js/errors.js");
        const entry = { action: "create", resource: "annotations" };
        return [
            subject({ resource: "iocs/{value}" }),
            details({ ...entry, details: "a.example: tag_1, tag_2, note_3" }, new Map()),
            forPeople("This needs the role analyst; the credential has viewer."),
        ];
    }"""
    assert operator.page.evaluate(worded) == [
        "an indicator",
        "a.example: 2 tags, 1 note",
        "This needs the analyst role, and you have the viewer role. "
        "Ask an admin of your organisation.",
    ]
