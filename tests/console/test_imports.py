"""Importing, and taking an import back."""

import pytest
from playwright.sync_api import expect

from tests.support.api import soon

pytestmark = pytest.mark.slow


def test_an_import_is_previewed_listed_and_allowlisted(operator, apis):
    file = {"name": "list.txt", "mimeType": "text/plain", "buffer": b"203.0.113.70\n203.0.113.71\n"}
    operator.visit("#/import")
    operator.page.get_by_label("File", exact=True).set_input_files(file)
    operator.shows("Already known")
    assert "203.0.113.70" not in apis["intel"].blocklist()
    operator.press("Import")
    operator.shows("Imported 2 indicators")
    assert "203.0.113.70" in apis["intel"].blocklist()

    operator.visit("#/indicators")
    operator.fill({"Paste anything": "203.0.113[.]70"}, "Look up")
    operator.press("Allowlist")
    operator.fill({"Reason": "Our own scanner"}, "Add to allowlist")
    operator.shows("allowlisted")
    assert {"203.0.113.70", "203.0.113.71"} & {*apis["intel"].blocklist()} == {"203.0.113.71"}


def test_a_marked_import_is_undone_apart_from_another_file_of_its_name(operator, apis):
    def store(rows, **choices):
        operator.visit("#/indicators")
        operator.visit("#/import")
        for label, choice in choices.items():
            operator.main.get_by_role("combobox", name=label).select_option(choice)
        file = {"name": "iocs.csv", "mimeType": "text/csv", "buffer": b"ip,last_seen\n" + rows}
        operator.page.get_by_label("File", exact=True).set_input_files(file)
        operator.press("Import")
        operator.shows("Imported 1 indicator")

    store(b"203.0.113.72,2016-05-01\n", Count="now", TLP="amber")
    store(b"203.0.113.73,2016-05-01\n")
    expect(operator.main.locator(".facts")).to_contain_text("Too old to list1")
    store(b"203.0.113.73,2016-05-01\n", Count="now")
    operator.press("Undo")
    operator.confirm("takes 1 indicator off the lists", "Undo import")
    operator.shows("The import is undone")

    assert apis["intel"].get("/api/iocs/203.0.113.73")["status"] == "unknown"
    operator.visit("#/indicators")
    expect(operator.rows("Indicators").filter(has_text="203.0.113.72")).to_contain_text("TLP:AMBER")
    operator.visit("#/lookup?value=203.0.113.72")
    expect(operator.main.get_by_role("heading", name="203.0.113.72")).to_contain_text("TLP:AMBER")
    expect(operator.rows("Evidence")).to_contain_text("import iocs.csv")


def test_no_control_is_replaced_or_moved_in_the_middle_of_a_click(operator, apis):
    page = operator.page
    rows = b"attacker_ip,note\n203.0.113.74,a\nnonsense,b\n"
    operator.visit("#/import")
    file = {"name": "seen.csv", "mimeType": "text/csv", "buffer": rows}
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(operator.rows("Entries")).to_contain_text(["203.0.113.74"])
    expect(operator.rows("Skipped")).to_have_count(1)
    expect(operator.main.locator(".facts")).to_contain_text("Read fromattacker_ip")

    page.get_by_role("button", name="Import", exact=True).hover()
    with page.expect_response(lambda response: "source=partner" in response.url):
        page.get_by_label("Source", exact=True).fill("partner")
        page.mouse.down()
    operator.shows("The preview is below")
    assert "203.0.113.74" not in apis["intel"].blocklist()
    page.mouse.up()

    operator.shows("Imported 1 indicator")
    assert apis["intel"].get("/api/imports")[0]["source"] == "partner"


def test_another_format_is_previewed_before_it_can_be_imported(operator):
    page, held = operator.page, []
    button = page.get_by_role("button", name="Import", exact=True)
    operator.visit("#/import")
    page.get_by_label("Or paste text").fill("203.0.113.80\n203.0.113.81\n")
    expect(operator.main.locator(".facts")).to_contain_text("Indicators2 IPs")

    page.route("**/api/import?*", lambda route: held.append(route), times=1)
    operator.main.get_by_role("combobox", name="Format").select_option("Prose")
    soon(lambda: button.is_visible() and held)
    expect(button).to_be_disabled()
    held.pop().continue_()
    expect(button).to_be_enabled()
    expect(operator.main.locator(".facts")).to_contain_text("Read asProse")


def test_pasted_text_is_imported_found_among_past_imports_and_undone(operator, apis):
    operator.visit("#/import")
    text = "The loader called 203.0.113[.]75 first, and later on it tried 203.0.113[.]76 as well."
    operator.fill({"Or paste text": text}, "Import")
    operator.shows("Imported 2 indicators")

    operator.visit("#/imports")
    row = operator.rows("Imports").filter(has_text="Pasted text")
    detail, indicators = operator.links(row)
    operator.visit(indicators)
    expect(operator.rows("Indicators")).to_have_count(2)
    operator.visit(detail)
    expect(operator.rows("Would be delisted")).to_have_count(2)
    operator.press("Undo")
    expect(operator.page.get_by_role("dialog")).to_contain_text("Tags and notes on values")
    operator.confirm("takes 2 indicators off the lists", "Undo import")

    expect(operator.main.get_by_role("link", name="New import")).to_be_visible()
    expect(row).to_have_count(0)
    assert not {"203.0.113.75", "203.0.113.76"} & {*apis["intel"].blocklist()}
