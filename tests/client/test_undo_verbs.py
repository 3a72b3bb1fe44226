import pytest

from tests.client.tables import counts, table
from tests.support.api import soon
from tests.support.backends import reserved_ports
from vedette_schema.intel import Threat


def submit(vedette, value):
    vedette.intel.submit([Threat(type="ip", value=value, source="a-mistake")])


def test_allowing_unlists_an_indicator_and_the_change_feed_says_so(run, vedette):
    submit(vedette, "192.0.2.121")
    page = vedette.intel.changes()
    while page.has_more:
        page = vedette.intel.changes(page.next_cursor)

    done = run("allow", "192.0.2.121", "--reason", "Our scanner", "--for", "24h")

    assert table(done)["intel"]["Ends"] != "never"
    assert not vedette.intel.lookup("192.0.2.121").listed
    assert "192.0.2.121" in [gone.value for gone in vedette.intel.changes(page.next_cursor).removed]


def test_removing_ends_ones_own_entries_on_both_services(run, stack, vedette):
    value = "192.0.2.119"
    submit(vedette, value)
    with stack.client("account") as account, stack.client("fleet") as fleet:
        other = account.post("/api/orgs", json={"name": "Another"}).json()["data"]["id"]
        entry = {"value": value, "reason": "Theirs", "org_id": other}
        soon(lambda: fleet.post("/api/allowlist", json=entry).is_success)
    run("allow", value, "--reason", "Our scanner")
    assert not vedette.intel.lookup(value).listed

    done = run("allow", "--remove", "192.0.2[.]119")

    assert (done.returncode, list(table(done))) == (0, ["intel", "fleet"])
    assert vedette.intel.lookup(value).listed
    assert [each.org_id for each in vedette.blocks.allowlist() if each.value == value] == [other]
    again = run("allow", "--remove", value)
    assert (again.returncode, "no entry for exactly" in again.stderr) == (1, True)


def test_allowing_lifts_a_block_on_fleet(run, stack, vedette):
    with stack.client("fleet") as fleet:
        made = fleet.post("/api/blocks", json={"value": "192.0.2.124", "reason": "A mistake"})

    done = run("allow", "192.0.2[.]124", "--reason", "Our scanner")

    assert done.returncode == 0
    assert [row["Value"] for row in table(done).values()] == ["192.0.2.124"] * 2
    assert vedette.blocks.get(made.json()["data"]["id"]).status == "lifted"


@pytest.mark.parametrize(("present", "absent"), [("intel", "fleet"), ("fleet", "intel")])
def test_allowing_needs_only_one_service(run, stack, tmp_path, present, absent):
    only = {name: value for name, value in stack.env.items() if absent.upper() not in name}
    only["VEDETTE_DIR"] = str(tmp_path)

    done = run("allow", "192.0.2.125", "--reason", "Our scanner", **only)

    assert (done.returncode, list(table(done))) == (0, [present])
    assert f"{absent}: left out" in done.stderr


def test_allowing_goes_on_to_fleet_with_disclose_when_intel_is_down(run, stack, vedette):
    arguments = ("allow", "192.0.2.126", "--reason", "Our scanner")
    with reserved_ports() as port:
        variables = stack.env | {"VEDETTE_INTEL_URL": f"http://127.0.0.1:{port}"}
        refused = run(*arguments, **variables)
        assert (refused.returncode, "add --disclose" in refused.stderr) == (1, True)
        assert "192.0.2.126" not in [each.value for each in vedette.blocks.allowlist()]
        done = run(*arguments, "--disclose", **variables)

    assert (done.returncode, list(table(done))) == (1, ["fleet"])
    assert "intel: cannot reach" in done.stderr


def test_unblocking_says_who_still_lists_the_address_and_suggests_allow(run, stack, vedette):
    submit(vedette, "192.0.2.128/30")
    with stack.client("fleet") as fleet:
        fleet.post("/api/blocks", json={"value": "192.0.2.129", "reason": "A mistake"})
    soon(lambda: vedette.blocks.why("192.0.2.129").listed)
    why = run("why", "192.0.2[.]129").stdout
    assert why.startswith("192.0.2.129 is blocked by fleet and by intel's list.")
    assert ("A mistake" in why, "192.0.2.128/30" in why, "evidence, until" in why) == (True,) * 3

    done = run("unblock", "192.0.2.129", "--wait", "0")

    assert (done.returncode, "a-mistake" in done.stdout) == (1, True)
    assert "vedette allow 192.0.2.129" in done.stderr
    assert [each.status for each in vedette.blocks.why("192.0.2.129").blocks] == ["lifted"]


@pytest.mark.parametrize("verb", ["why", "unblock"])
def test_what_is_no_address_or_range_is_refused(run, verb):
    done = run(verb, "192.0.2.0/0")
    assert (done.returncode, "wider than /8" in done.stderr) == (1, True)


def test_an_address_in_a_persons_range_is_blocked_until_it_is_allowed(run, stack):
    wide, address = "2001:db8:21::/48", "2001:db8:21::7"
    with stack.client("fleet") as fleet:
        fleet.post("/api/blocks", json={"value": wide, "reason": "A hoster"}).raise_for_status()
    assert f"{address} is blocked by fleet" in run("why", address).stdout
    assert "is partly blocked" in run("why", "2001:db8:20::/47").stdout

    done = run("unblock", address, "--wait", "0")
    assert (done.returncode, "ended: 0" in done.stdout) == (1, True)
    assert f"as a part of {wide}" in done.stderr

    run("allow", address, "--reason", "A customer")
    said = run("why", address).stdout
    assert f"{address} is not blocked" in said
    assert f"cut out of the blocked range {wide}" in said
    assert "ended: 1" in run("unblock", wide, "--wait", "0").stdout


def test_evidence_is_explained_and_can_be_retracted(run, vedette):
    submit(vedette, "192.0.2.122")
    assert "a-mistake" in run("lookup", "192.0.2.122", "--explain").stdout

    done = run("retract", "192.0.2.122", "--reason", "A typing error")

    assert counts(done) == {"Evidence deleted": 1, "Indicators": 1, "Delisted": 1}


@pytest.mark.parametrize(
    "arguments",
    [("retract",), ("retract", "", "--reporter", "key_1"), ("allow", "192.0.2.123", "--for", "24")],
)
def test_an_unclear_command_is_refused(run, arguments):
    assert run(*arguments, "--reason", "None").returncode == 2


def test_allowing_a_public_suffix_needs_confirm(run, vedette):
    vedette.intel.submit([Threat(type="domain", value="a.example.me.uk", source="a-mistake")])

    refused = run("allow", "me.uk", "--reason", "Ours")

    assert refused.returncode == 1
    assert "would unlist 1 entry" in refused.stderr
    assert refused.stderr.count("add --confirm") == 2
    assert "covered by a.example.me.uk" in run("lookup", "bob@a.example.me.uk").stdout
    assert set(table(run("allow", "me.uk", "--reason", "Ours", "--confirm"))) == {"intel", "fleet"}
    assert not vedette.intel.lookup("bob@a.example.me.uk").listed


def test_allowing_a_marked_value_reaches_neither_service_without_disclose(run, stack, vedette):
    value = "marked.allowed.example"
    vedette.intel.submit([Threat(type="domain", value=value, source="a-partner", tlp="amber")])
    soon(lambda: vedette.intel.lookup(value).listed)

    refused = run("allow", value, "--reason", "Ours")

    assert (refused.returncode, "add --disclose" in refused.stderr) == (1, True)
    with stack.client("fleet") as fleet:
        assert fleet.get("/api/allowlist", params={"value": value}).json()["data"] == []
    assert set(table(run("allow", value, "--reason", "Ours", "--disclose"))) == {"intel", "fleet"}


def test_an_explanation_shows_who_calls_it_a_false_positive(run, stack):
    body = {"value": "192.0.2.140", "source": "helpdesk", "type": "false-positive"}
    with stack.client("intel") as intel:
        intel.post("/api/sightings", json=body)

    assert "a false positive by helpdesk" in run("lookup", "--explain", "192.0.2.140").stdout
