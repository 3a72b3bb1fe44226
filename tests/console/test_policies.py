"""Policies: writing, previewing, publishing and rolling back."""

import json

import msgspec
import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP
from tests.support.samples import block_rule, enrol, mistype, report, sign_in
from vedette_schema import starter_rules

pytestmark = pytest.mark.slow

ATTACKER, COLLEAGUE = "203.0.113.5", "203.0.113.6"

IS_CLIPPED = """(select) => {
    const shown = select.offsetWidth;
    Object.assign(select.style, { flex: "none", width: "max-content" });
    return shown < select.offsetWidth;
}"""


def publish(fleet, name, *tags):
    return fleet.post("/api/policy", {"name": name, "rules": [], "tags": tags})


def setting(console, rule, label):
    card = console.main.get_by_role("group", name=f"Rule {rule}", exact=True)
    return card.get_by_label(label, exact=True)


def text_form(console):
    return console.main.get_by_label("The same as JSON")


def button(console, name):
    return console.page.get_by_role("button", name=name, exact=True)


def test_the_starter_policy_is_offered_previewed_and_published(console, fleet):
    enrol(fleet)
    console.visit("#/policies")
    console.main.get_by_role("link", name="Begin with the starter policy").click()
    expect(button(console, "Preview")).to_be_visible()
    expect(button(console, "Publish")).to_have_count(0)
    console.press("Preview")
    console.shows("It reaches 1 agent")
    console.press("Publish")

    expect(console.rows("Rules").first).to_contain_text(
        "After 5 brute force events from one address within 1 minute, block it on that host for "
        "1 day. Double that each time it returns, up to 30 days."
    )
    assert fleet.get("/api/policy/active")["rules"] == msgspec.to_builtins(starter_rules.RULES)


def test_forms_and_text_keep_in_step_and_lose_nothing(console, fleet):
    block = {"trigger": "brute_force", "treshold": 2, "note": {"by": MARKUP}}
    custom = {"condition": "true", "action": "page_someone", "params": {"team": "red"}}
    rules = [{"type": "block_ip", "config": block}, {"type": "custom", "config": custom}]
    console.page.clock.install()
    console.visit("#/policies/new")
    text_form(console).fill("{")
    expect(button(console, "Add alert")).to_be_disabled()
    text_form(console).fill(json.dumps({"name": "Mixed", "rules": rules}))
    expect(setting(console, 1, "How many events")).to_have_value("5")

    setting(console, 1, "Within").fill("10")
    setting(console, 1, "Within: unit").select_option("minutes")
    setting(console, 1, "For: unit").select_option("ever")
    setting(console, 2, "Ask an analyst first").check()
    for kind in ("block", "alert", "response", "custom response"):
        console.press(f"Add {kind}")
    console.press("Remove rule 3")
    setting(console, 3, "Channels").fill("soc, night")
    block |= {"window": "10m", "duration": "permanent"}
    custom["params"]["requireApproval"] = True
    assert json.loads(text_form(console).input_value())["rules"][:2] == rules

    console.press("Preview")
    console.shows('Did you mean "threshold"?')
    console.shows('No channel is named "soc"')
    console.press("Publish")
    expect(console.rows("Rules")).to_contain_text(
        [
            "within 10 minutes, block it on that host for ever.",
            "page someone, once an analyst approves.",
            "At 20 events of high severity or worse in an hour, raise an alert, and tell soc",
            "On any malware detected event, quarantine the file, once an analyst approves.",
            "isolate the host for 1 hour, once an analyst approves.",
        ]
    )
    stored = fleet.get("/api/policy/active")["rules"]
    assert [rule["config"] for rule in stored[:2]] == [block, custom]

    toasts = console.page.locator("#toasts")
    console.page.clock.fast_forward("01:00")
    expect(toasts).to_contain_text("Rule 1, “treshold” is unknown")
    console.press("Dismiss")
    expect(toasts).to_be_empty()


def test_a_preview_warns_of_colleagues_first_and_is_not_published_once_stale(console, fleet):
    agent = enrol(fleet)
    present = block_rule(fleet, threshold=100)
    report(agent, sign_in(COLLEAGUE, MARKUP))
    report(agent, *[mistype(each, "bob") for each in (ATTACKER, COLLEAGUE) for _ in range(25)])
    console.visit(f"#/policies/new?from={present['id']}")
    console.press("Preview")
    expect(button(console, "Publish")).to_be_visible()
    setting(console, 1, "How many events").fill("2")
    expect(button(console, "Publish")).to_have_count(0)

    console.press("Preview")
    first = console.main.locator(".review .notice").first
    expect(first).to_have_text("It would have blocked 1 address from which somebody signed in.")
    expect(console.rows("Signed in")).to_contain_text([COLLEAGUE + MARKUP])
    expect(console.rows("Differences")).to_contain_text([ATTACKER, COLLEAGUE])
    console.shows("2 newly blocked")
    consent = console.main.get_by_label("I accept")
    console.press("Publish")
    expect(consent).to_be_focused()

    meanwhile = publish(fleet, "Meanwhile")
    consent.check()
    console.press("Publish")
    console.shows("Nothing was published")
    console.shows(f"1 agent would leave {meanwhile['version']}, Meanwhile.")
    assert fleet.get("/api/policy/active")["id"] == meanwhile["id"]
    consent.check()
    console.press("Publish")
    expect(console.rows("Rules")).to_contain_text(["After 2 brute force events"])


def test_a_canary_is_started_promoted_withdrawn_and_restored(console, fleet):
    canary = enrol(fleet, tags=["canary"])
    enrol(fleet)
    first = publish(fleet, "First")
    console.visit(f"#/policies/{first['id']}")
    console.press("Start a canary")
    console.fill({"Name": "Next", "Only agents with these tags": "canary"}, "Preview")
    console.shows(f"1 agent would leave {first['version']}, First.")
    console.press("Publish")
    console.main.get_by_role("link", name="Pending 1").click()
    expect(console.rows("Rollout")).to_contain_text([canary.hostname])

    console.press("Promote to all")
    console.confirm("It reaches 2 agents", "Promote")
    console.shows("Confirmed on 0 of 2 agents.")
    console.press("Withdraw")
    console.confirm(f"1 agent would fall back to {first['version']}, First.", "Withdraw")
    expect(console.main.locator(".facts .badge")).to_have_text("withdrawn")
    console.press("Restore")
    console.confirm("It reaches 2 agents", "Restore")
    expect(console.main.locator(".facts .badge")).to_have_text("in use")
    assert fleet.get("/api/policy/active")["name"] == "Next"


def test_withdrawing_a_rollback_says_what_comes_back(console, fleet):
    agent = enrol(fleet)
    loose, tight = block_rule(fleet, threshold=100), block_rule(fleet, threshold=2)
    restored = fleet.post(f"/api/policy/{loose['id']}/restore")
    report(agent, *[mistype(ATTACKER) for _ in range(25)])
    console.visit("#/policies")
    expect(console.rows("Policies").first).to_contain_text(f"same as {loose['version']}")

    console.visit(f"#/policies/{restored['id']}")
    console.press("Withdraw")
    dialog = console.page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"went back to {loose['version']} from {tight['version']}.")
    expect(dialog).to_contain_text("After 2 brute force events")
    console.confirm("1 newly blocked", "Withdraw")
    assert fleet.get("/api/policy/active")["id"] == tight["id"]


def test_nothing_is_published_once_the_review_is_left(console, fleet):
    page, held = console.page, []
    canary = publish(fleet, "Canary", "canary")

    def abandon(verb, leave):
        pressed = button(console, verb).element_handle()
        page.route("**/api/policy/preview*", lambda route: held.append(route), times=1)
        pressed.click()
        soon(lambda: pressed.get_attribute("aria-disabled") and held)
        leave()
        held.pop().continue_()
        soon(lambda: not pressed.get_attribute("aria-disabled"))
        expect(page.locator("#toasts")).to_be_empty()

    console.visit(f"#/policies/{canary['id']}")
    for leave in (lambda: console.press("Cancel"), lambda: page.keyboard.press("Escape")):
        console.press("Promote to all")
        abandon("Promote", leave)
    console.visit("#/policies/new")
    console.fill({"Name": "Unwanted"}, "Preview")
    abandon("Publish", lambda: console.visit("#/policies"))
    expect(console.rows("Policies").get_by_role("link")).to_have_text(["Canary"])


def test_a_block_rule_has_the_event_that_its_form_shows(console, fleet):
    rules = [{"type": "block_ip", "config": config} for config in ({}, {"scope": "fleet"})]
    console.visit("#/policies/new")
    text_form(console).fill(json.dumps({"rules": rules}))
    expect(setting(console, 1, "Event")).to_have_value("brute_force")
    expect(setting(console, 2, "Event")).to_have_value("")
    console.main.locator("select", has_text="every host").first.select_option("every host")
    written = json.loads(text_form(console).input_value())["rules"][0]["config"]
    assert written == {"trigger": "brute_force", "scope": "fleet"}
    assert not setting(console, 1, "Within: unit").evaluate(IS_CLIPPED)


def test_exactly_the_policies_in_force_are_marked_after_a_rollback_elsewhere(console, fleet):
    enrol(fleet, tags=["canary"])
    first, second = publish(fleet, "First"), publish(fleet, "Second")
    publish(fleet, "Canary", "canary")
    marked = console.rows("Policies").filter(has_text="in use").get_by_role("link")
    console.visit("#/policies")
    expect(marked).to_have_text(["Canary", "Second"])
    console.follows(
        lambda: fleet.post(f"/api/policy/{first['id']}/restore"),
        lambda timeout: expect(marked).to_have_text(["First"], timeout=timeout),
    )

    restored = fleet.get("/api/policy/active")
    mark = console.main.locator(".facts .badge")
    console.visit(f"#/policies/{second['id']}")
    console.shows("unused")
    console.follows(
        lambda: fleet.post(f"/api/policy/{restored['id']}/withdraw"),
        lambda timeout: expect(mark).to_have_text("in use", timeout=timeout),
    )


def test_one_agents_overrides_are_edited(console, fleet):
    agent = enrol(fleet)
    console.visit(f"#/agents/{agent.id}/overrides")
    console.press("Add block")
    setting(console, 1, "How many events").fill("50")
    console.press("Save overrides")
    console.confirm(f"One agent, {agent.hostname}, gets 1 override", "Save")

    (override,) = fleet.get(f"/api/policy/agent/{agent.id}", peek="true")["overrides"]
    assert override["config"]["threshold"] == 50


def test_an_operators_policy_is_global_only_by_choice(operator):
    operator.visit("#/policies/new")
    assert json.loads(text_form(operator).input_value())["org_id"]
    operator.main.get_by_role("combobox", name="Organisation").select_option("Every organisation")
    operator.fill({"Name": "Everywhere", "Only agents with these tags": "nobody"}, "Preview")
    operator.shows("It is for every organisation")
    operator.shows("No agent has all of these tags: nobody.")
