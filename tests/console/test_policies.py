"""Policies."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.samples import enrol

pytestmark = pytest.mark.slow


def test_a_policy_is_published(operator, apis):
    operator.visit("#/policies")
    operator.press("New policy")
    operator.fill({"Name": "Stop guessing"}, "Publish")

    expect(operator.main.get_by_role("heading", name="Stop guessing")).to_be_visible()
    assert "Stop guessing" in [policy["name"] for policy in apis["fleet"].get("/api/policy")]


def test_a_withdrawn_policy_gives_way_to_the_one_before(console, fleet):
    _, _, newest, canary = (
        fleet.post("/api/policy", {"name": name, "rules": [], "tags": tags})
        for name, tags in (("First", []), ("Second", []), ("Third", []), ("Canary", ["canary"]))
    )
    enrol(fleet, tags=["canary"])

    def marked(status):
        return console.rows("Policies").filter(has_text=status).get_by_role("link")

    console.visit("#/policies")
    expect(marked("in use")).to_have_text(["Canary", "Third"])
    console.follows(
        lambda: fleet.post(f"/api/policy/{canary['id']}/withdraw"),
        lambda timeout: expect(marked("withdrawn")).to_have_text(["Canary"], timeout=timeout),
    )

    console.visit(f"#/policies/{newest['id']}")
    expect(console.main.locator(".facts .badge")).to_have_text("in use")
    console.press("Withdraw")
    console.confirm("fall back to the next policy", "Withdraw")
    expect(console.main.locator(".facts .badge")).to_have_text("withdrawn")
    expect(console.main.get_by_role("button", name="Withdraw")).to_have_count(0)
    console.visit("#/policies")
    expect(marked("in use")).to_have_text(["Second"])


def test_a_policys_warnings_stay_until_they_are_dismissed(console, fleet):
    rules = [{"type": "block_ip", "config": {"trigger": "bruteforce", "treshold": 2}}]
    toasts = console.page.locator("#toasts")
    console.page.clock.install()
    console.visit("#/policies")
    console.press("New policy")
    console.fill({"Name": "Misspelt", "Rules": json.dumps(rules)}, "Publish")
    expect(console.main.get_by_role("heading", name="Misspelt")).to_be_visible()

    console.page.clock.fast_forward("01:00")
    expect(toasts).to_contain_text("threshold")
    expect(toasts).to_contain_text("brute_force")
    console.press("Dismiss")
    expect(toasts).to_be_empty()
