"""Organisations, the audit logs, and the paid tiers' pages."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.api import soon, soon_passes
from tests.support.console import MARKUP
from tests.support.glewlwyd import running_glewlwyd
from tests.support.people import LOGIN, ME, credentials
from tests.support.samples import (
    PASSWORD,
    brute_force,
    enrol,
    fresh,
    report,
    sign_up,
    submit,
    threat,
)
from tests.support.stack import running_stack
from vedette_schema.signing import public_key

pytestmark = pytest.mark.slow

AIRGAP_KEY = bytes(range(32))
SSO = "/api/org/sso"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """It trusts its own bundles, so that one Vedette can be both sides of the gap."""
    settings = {
        "VEDETTE_AIRGAP_SIGNING_KEY": AIRGAP_KEY.hex(),
        "VEDETTE_AIRGAP_TRUSTED_KEYS": public_key(AIRGAP_KEY),
        "VEDETTE_SSO_PRIVATE_RANGES": "127.0.0.1",
    }
    with running_stack(tmp_path_factory.mktemp("stack"), "--open", environment=settings) as stack:
        yield stack


def fact(console, label):
    term = console.page.get_by_role("term").get_by_text(label, exact=True)
    return console.main.locator("dl > div").filter(has=term).get_by_role("definition")


def saved(console, button, folder):
    with console.page.expect_download() as download:
        console.press(button)
    file = folder / download.value.suggested_filename
    download.value.save_as(file)
    return file


def test_an_operator_creates_an_organisation_and_its_first_admin_joins(operator, site):
    page, name, email = operator.page, fresh("Acme"), f"{fresh('first')}@example.com"
    operator.visit("#/organisations")
    operator.press("New organisation")
    operator.fill({"Name": name}, "Create")
    operator.press("Invite an admin")
    operator.fill({"Email": email}, "Send")
    token = page.get_by_role("dialog").locator("pre").inner_text().split("token=")[1]
    operator.confirm("A mail is on its way", "Done")
    first = sign_up(site, email=email, invitation=token)
    assert (first.orgName, first.role, first.tier) == (name, "admin", "community")

    operator.press("Edit")
    page.get_by_role("combobox", name="Tier").select_option("pro")
    page.get_by_label("Trial ends").fill("2099-01-02")
    page.get_by_role("checkbox", name="Trusted").check()
    operator.confirm(name, "Save")
    expect(fact(operator, "Trial")).to_have_text("until 2 Jan 2099")
    org = first.account.get("/api/org")
    assert (org["tier"], org["trusted"]) == ("pro", True)
    assert org["machineLimit"] > first.machineLimit, "an untouched limit follows the tier"

    operator.press("Edit")
    page.get_by_label("Machine limit").fill("7")
    operator.confirm(name, "Save")
    expect(fact(operator, "Machines")).to_have_text("0 of 7")
    operator.visit("#/organisations")
    expect(operator.rows("Organisations").filter(has_text=name)).to_contain_text("pro")


def test_an_operator_lets_a_locked_out_organisation_back_in(operator, site, admin, tmp_path):
    path = f"{SSO}?org_id={admin.org_id}"
    # Only a trusted organisation may reach a provider on loopback.
    site.account.patch(f"/api/orgs/{admin.org_id}", {"trusted": True})
    soon(lambda: admin.account.get(ME)["trusted"])

    def password_works():
        return site.account.using(None).send("POST", LOGIN, credentials(admin)).is_success

    with running_glewlwyd(tmp_path) as provider:
        options = {"issuer": provider.issuer, "clientId": "vedette", "clientSecret": None}
        roles = [{"group": f"{number} {'g' * 100}", "role": "analyst"} for number in range(12)]
        before = site.account.put(path, options | {"roles": roles, "only": True})["provider"]
        assert not password_works()
        operator.visit(f"#/organisations/{admin.org_id}")
        operator.press("Allow passwords")
        operator.confirm("1 member may then sign in", "Allow")
    assert password_works()
    assert site.account.get(path)["provider"] == before | {"only": False}

    operator.press("Remove the provider")
    operator.confirm("This unlinks 0 members", "Remove")
    operator.shows("It has no provider")
    assert site.account.get(path)["provider"] is None

    # So many groups make an entry that is cut short in the middle of its JSON.
    operator.visit(f"#/audit?org_id={admin.org_id}&action=update")
    entry = operator.rows("Audit log").filter(has_text="single sign-on").first
    expect(entry).to_contain_text(f"Provider: {options['issuer']}")
    expect(entry).not_to_contain_text('"')


def test_erasing_says_how_much_and_needs_the_name(operator, site, admin):
    fleet = site.fleet.using(admin.token)
    agent, bystander = enrol(fleet), enrol(site.fleet)
    report(agent, brute_force("203.0.113.7"), brute_force("203.0.113.8"))
    operator.visit(f"#/organisations/{admin.org_id}")
    operator.press("Erase its data")
    dialog = operator.page.get_by_role("dialog")
    expect(dialog).to_contain_text("This erases 1 agent, 2 threats")

    operator.fill({"Type the organisation's name": "another"}, "Erase")
    expect(dialog.get_by_role("alert")).to_contain_text(admin.orgName)
    assert fleet.total("/api/agents") == 1

    operator.fill({"Type the organisation's name": admin.orgName}, "Erase")
    expect(dialog).to_have_count(0)
    assert (fleet.total("/api/agents"), fleet.total("/api/threats")) == (0, 0)
    assert site.fleet.get(bystander.path)["id"] == bystander.id


def test_an_admin_changes_her_organisation_and_reads_it_in_the_audit_log(console, site, admin):
    agent = enrol(site.fleet.using(admin.token))
    shared = admin.account.get("/api/org")["shareIntel"]
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/organisation")
    expect(fact(console, "Machines")).to_have_text(f"1 of {admin.machineLimit}")
    console.page.get_by_role("checkbox", name="Share").set_checked(not shared)
    console.fill({"Name": MARKUP}, "Save")
    soon(lambda: admin.account.get(ME)["orgName"] == MARKUP)
    assert admin.account.get("/api/org")["shareIntel"] is not shared
    expect(console.page.get_by_text("The organisation is saved.")).to_be_visible()

    console.visit("#/audit")
    entries = console.rows("Audit log")
    expect(entries.first).to_contain_text(f"Name: {MARKUP}. Tier: community")
    console.page.get_by_role("combobox", name="Action").select_option("deleted")
    console.press("Filter")
    console.shows("No entry matches")
    console.visit("#/audit?since=2099-01-01")
    console.shows("No entry matches")
    console.visit("#/audit")
    console.main.get_by_role("link", name="Fleet").click()
    expect(entries).to_contain_text([agent.hostname])
    expect(entries).not_to_contain_text([agent.id])


def test_a_lower_tier_is_told_what_it_lacks_with_no_error(console, site, admin):
    console.sign_in(admin.email, PASSWORD)
    for address, tier in {"#/evidence": "pro", "#/sla": "enterprise"}.items():
        console.visit(address)
        console.shows(f"need the {tier} tier")
        console.shows("Ask the operator")

    site.account.patch(f"/api/org/members/{admin.id}", {"role": "operator"})
    console.page.reload()
    expect(console.menu).to_be_visible()
    console.visit("#/airgap")
    console.shows("need the enterprise tier")
    assert console.links(console.main) == [f"#/organisations/{admin.org_id}"]


def test_a_report_made_and_saved_in_the_console_verifies(console, stack, site, admin, tmp_path):
    fleet = site.fleet.using(admin.token)
    site.account.patch(f"/api/orgs/{admin.org_id}", {"tier": "pro"})
    # An empty period is refused after the tier is checked, so this tells when fleet has heard.
    empty = {"from": "2020-01-01", "to": "2020-01-01"}
    soon(lambda: fleet.send("POST", "/api/evidence", empty).status_code == 400)
    agent = enrol(fleet)
    report(agent, brute_force("203.0.113.9"))
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/evidence")
    keys = saved(console, "Download the keys", tmp_path)
    console.press("Make a report")
    console.confirm("Days are in UTC", "Sign")

    expect(fact(console, "Agents")).to_have_text("1")
    expect(fact(console, "high")).to_have_text("1")
    assert agent.hostname in saved(console, "Download the HTML", tmp_path).read_text()
    signed = saved(console, "Download the signed JSON", tmp_path)
    verified = stack.vedette("evidence", "verify", signed, "--key", keys.read_text().strip())
    assert verified.returncode == 0, verified.stderr
    console.visit("#/evidence")
    expect(console.rows("Reports")).to_contain_text(["Report 1"])


def test_a_bundle_is_exported_and_imported_and_an_altered_one_refused(operator, site, tmp_path):
    submit(site.intel, threat("carried.example", "domain"))
    operator.visit("#/airgap")
    bundle = saved(operator, "Export a bundle", tmp_path)
    operator.shows("Last exported: bundle 1")
    altered = tmp_path / "altered.bundle"
    altered.write_bytes(bundle.read_bytes() + b"\n")
    chooser = operator.page.get_by_label("Bundle", exact=True)

    chooser.set_input_files(altered)
    operator.shows("Chosen: bundle 1")
    operator.press("Import the bundle")
    expect(operator.main.get_by_role("alert")).to_contain_text("changed after it was signed")
    operator.was_refused(400)

    chooser.set_input_files(bundle)
    operator.press("Import the bundle")
    operator.shows("Last imported: bundle 1")
    assert site.intel.get("/api/airgap/status")["imported"]["indicators"] >= 1


def test_each_service_reports_its_month(operator, site):
    def matches_the_api():
        operator.page.reload()
        reports = [getattr(site, name).get("/api/sla") for name in ("intel", "fleet", "account")]
        requests = [f"{each['failures']:,} of {each['requests']:,}" for each in reports]
        expect(fact(operator, "Failed requests")).to_have_text(requests, timeout=5000)

    operator.visit("#/sla")
    soon_passes(matches_the_api)
    expect(fact(operator, "Target")).to_have_text(["99.9%"] * 3)

    last_year = f"{datetime.now(UTC).year - 1}-06"
    operator.page.get_by_role("combobox", name="Month").select_option(last_year)
    operator.press("Filter")
    expect(operator.main.get_by_text("No report for this month")).to_have_count(3)
    operator.was_refused(404, 404, 404)
