"""Subscriptions and detection rules."""

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.sources import PATH, addresses, follow, listing, serving
from vedette_client.known_feeds import KNOWN_FEEDS

pytestmark = pytest.mark.slow

YARA = 'rule miner {\n  strings:\n    $a = "xmrig"\n  condition:\n    $a\n}\n'
SIGMA = "title: Miner starts\nlogsource: {product: linux}\ndetection: {a: [x], condition: a}\n"


def test_a_subscription_is_made_compared_forced_edited_paused_and_removed(operator, apis):
    intel, page = apis["intel"], operator.page
    with serving(listing(*range(1, 9))) as source, serving(listing(1, 2)) as other:
        follow(intel, other.url, source="other")
        operator.visit("#/subscriptions")
        operator.press("New subscription")
        page.get_by_role("combobox", name="Credentials").select_option("basic")
        page.get_by_label("Password", exact=True).fill("sésame")
        operator.fill({"Address": source.url, "Source": "partner", "User": "ann"}, "Subscribe")
        expect(operator.rows("Overlap")).to_have_text(["other225%"])
        detail = page.evaluate("location.hash")
        operator.visit("#/subscriptions")
        row = operator.rows("Subscriptions").filter(has_text="other 25%")
        expect(row).to_contain_text("working")

        operator.visit(detail)
        button = page.get_by_role("button", name="Force a fetch").element_handle()
        source.body = listing(1, 3, 4)
        operator.press("Fetch now")
        operator.shows("1 failure in a row")
        button.click()  # the same element, although the page has had news
        operator.confirm("replaces the 8 entries", "Fetch and accept")
        expect(operator.rows("Overlap")).to_have_text(["other133%"])

        fetches = len(source.seen)
        operator.press("Edit")
        page.get_by_role("combobox", name="Severity").select_option("high")
        operator.press("Save")
        expect(operator.main.locator(".facts")).to_contain_text("Severityhigh")
        soon(lambda: len(source.seen) > fetches)
        assert {sent["Authorization"] for sent, _ in source.seen} == {"Basic YW5uOnPDqXNhbWU="}

        operator.press("Pause")
        operator.shows("Resume")
        assert intel.get(f"{PATH}/{detail.rpartition('/')[2]}")["paused"]
        operator.press("Remove")
        operator.confirm("its evidence for 3 entries", "Remove subscription")
        expect(operator.rows("Subscriptions")).to_have_count(1)
        assert addresses(*range(1, 9)) & {*intel.blocklist()} == addresses(1, 2)


def test_a_free_feed_fills_in_the_form_and_shows_its_terms(operator, apis):
    feed, dialog = KNOWN_FEEDS["urlhaus"], operator.page.get_by_role("dialog")
    operator.visit("#/subscriptions")
    expect(operator.rows("Free feeds")).to_have_count(len(KNOWN_FEEDS))
    operator.rows("Free feeds").filter(has_text=feed.name).get_by_role("button").click()
    expect(dialog).to_contain_text(feed.terms)
    expect(dialog.get_by_label("Address", exact=True)).to_have_value(feed.url)
    expect(dialog.get_by_role("combobox", name="Category")).to_have_value(feed.category)


def test_a_rule_is_written_mended_by_its_line_and_deleted(operator, apis):
    operator.visit("#/rules/new")
    operator.page.get_by_role("combobox", name="Family").select_option("yara")
    broken = YARA.replace("    $a\n", "    $a and nonsense\n")
    operator.fill({"File name on agents": "miner", "Name": "A miner", "Rule": broken}, "Save")
    operator.shows("Not saved. Line 5: ")
    operator.was_refused(400)
    selected = "(text) => text.value.slice(text.selectionStart, text.selectionEnd)"
    assert operator.main.locator("textarea").evaluate(selected) == "    $a and nonsense"
    operator.fill({"Rule": YARA}, "Save")
    operator.shows("Changed")
    operator.fill({"Name": "XMRig"}, "Save")
    expect(operator.main.get_by_role("heading", name="XMRig")).to_be_visible()
    assert apis["intel"].get("/api/rules/yara/miner")["content"] == YARA

    operator.visit("#/rules/new")
    operator.page.get_by_role("combobox", name="Family").select_option("yara")
    operator.fill({"File name on agents": "miner", "Name": "Another", "Rule": YARA}, "Save")
    operator.shows("“XMRig” has that file name")

    operator.visit("#/rules/yara/miner")
    operator.press("Delete")
    operator.confirm("It goes from 0 agents", "Delete rule")
    assert apis["intel"].get("/api/rules", q="miner", family="yara") == []


def test_rule_files_are_uploaded_apart_from_a_broken_one_and_found(operator, apis):
    apis["intel"].put("/api/rules/yara/old", {"name": "old", "content": YARA + "\n"})
    files = {"old.yar": YARA.encode(), "start.yml": SIGMA.encode("utf-16"), "bad.yar": b"\nrule {"}
    operator.visit("#/rules")
    operator.press("Upload files")
    operator.page.get_by_label("Rule files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    operator.confirm("adds 2 rules, and replaces 1: old", "Upload")
    expect(operator.page.locator("#toasts")).to_contain_text("bad.yar: line 2: ")
    operator.was_refused(400)
    assert apis["intel"].get("/api/rules/yara/old")["content"] == YARA
    assert apis["intel"].get("/api/rules/sigma/start")["content"] == SIGMA

    operator.fill({"Name contains": "STARTS"}, "Filter")
    expect(operator.rows("Rules")).to_contain_text(["Miner starts"])
    expect(operator.rows("Rules")).to_have_count(1)
