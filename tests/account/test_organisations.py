from functools import partial

from tests.support.api import soon
from tests.support.people import LOGIN, ME, credentials, join, key_of, mailed_token, verified
from tests.support.samples import PASSWORD, ago, enrol, fresh, sign_up, submit, threat, together

INVITATIONS, REGISTER = "/api/org/invitations", "/api/auth/register"


def member(user):
    return f"/api/org/members/{user.id}"


def everywhere(world, status, *tokens):
    for service in (world.account, world.intel, world.fleet):
        for token in tokens:
            soon(partial(service.using(token).refused, status, "GET", "/api/audit-log"))


def test_by_default_only_the_invited_address_signs_up_and_only_once(make_world):
    world = make_world("account", signup="invite")
    guest = world.account.using(None)
    form = {"email": "new@example.com", "name": "New", "password": PASSWORD}
    guest.refused(403, "POST", REGISTER, form)
    shown = world.account.post(INVITATIONS, {"email": "New@example.com", "role": "analyst"})[
        "token"
    ]
    mailed = mailed_token(world.mail, form["email"], "inv")
    guest.refused(400, "POST", REGISTER, form | {"email": "other@example.com", "invitation": shown})
    attempts = [
        partial(guest.send, "POST", REGISTER, form | {"invitation": t}) for t in (shown, mailed)
    ]
    won, lost = sorted(together(*attempts), key=lambda answer: answer.status_code)
    assert (won.status_code, lost.status_code) == (201, 400)
    user = won.json()["data"]["user"]
    assert (user["org_id"], user["role"], user["tier"]) == ("default", "analyst", "enterprise")
    late = world.account.post(INVITATIONS, {"email": "late@example.com"})["token"]
    world.clock.advance(days=7)
    guest.refused(400, "POST", REGISTER, form | {"email": "late@example.com", "invitation": late})


def test_a_lowered_role_lowers_sessions_keys_and_invitations_everywhere(world, guest, user):
    admin = join(world, user.account, "admin")
    key, machine = key_of(admin.account, "admin"), key_of(admin.account, "enroller")
    admin.account.post(INVITATIONS, {"email": f"{fresh()}@example.com", "role": "admin"})
    with world.fleet.using(key).stream() as stream:
        user.account.patch(member(admin), {"role": "viewer"})
        stream.next("END")
    everywhere(world, 403, admin.token, key)
    assert user.account.get(INVITATIONS) == []
    enrol(world.fleet.using(machine))
    assert world.fleet.using(key).total("/api/agents") == 1


def test_a_removed_member_loses_everything_but_their_machine_keys(world, guest, user):
    admin = join(world, user.account, "admin")
    key, machine = key_of(admin.account, "admin"), key_of(admin.account, "reporter")
    grandchild = world.account.using(key).post("/api/keys", {"name": "n", "role": "admin"})["key"]
    user.account.delete(member(admin))
    everywhere(world, 401, admin.token, key, grandchild)
    guest.refused(401, "POST", LOGIN, credentials(admin))
    submit(world.intel.using(machine), threat())
    assert user.account.get("/api/org")["members"] == 1


def test_a_key_made_during_a_removal_does_not_outlive_it(world, user):
    admin = join(world, user.account, "admin")
    making = [
        partial(admin.account.status, "POST", "/api/keys", {"name": "n", "role": "admin"})
    ] * 6
    together(*making, partial(user.account.delete, member(admin)), *making)
    assert user.account.get("/api/keys") == []


def test_nobody_reaches_above_their_role_or_raises_their_own_terms(world, user):
    analyst, boss = join(world, user.account, "analyst"), join(world, user.account, "viewer")
    world.account.patch(member(boss), {"role": "operator"})
    analyst.account.refused(403, "PATCH", member(analyst), {"role": "admin"})
    for method, path, body in [
        ("PATCH", member(user), {"role": "operator"}),
        ("PATCH", member(boss), {"role": "viewer"}),
        ("DELETE", member(boss), None),
        ("DELETE", f"{member(boss)}/sessions", None),
        ("POST", INVITATIONS, {"email": "x@example.com", "role": "operator"}),
        ("POST", INVITATIONS, {"email": "x@example.com", "org_id": "default"}),
        ("PATCH", f"/api/orgs/{user.org_id}", {"tier": "pro"}),
        ("PATCH", "/api/org", {"tier": "pro"}),
        ("PATCH", "/api/org", {"trusted": True}),
        ("PATCH", "/api/org", {"machineLimit": 99}),
        ("PATCH", "/api/org", {"trialEndsAt": None}),
    ]:
        user.account.refused(403, method, path, body)
    sign_up(world).account.refused(404, "DELETE", member(analyst))
    org = user.account.patch("/api/org", {"name": "Ours", "shareIntel": True})
    assert (org["name"], org["shareIntel"], org["tier"], org["trusted"]) == (
        "Ours",
        True,
        "community",
        False,
    )


def test_a_former_operator_keeps_no_key_in_another_organisation(world, user):
    boss = join(world, user.account, "viewer")
    world.account.patch(member(boss), {"role": "operator"})
    key = boss.account.post("/api/keys", {"name": "n", "role": "admin", "org_id": "default"})["key"]
    world.account.patch(member(boss), {"role": "admin"})
    everywhere(world, 401, key)


def test_an_organisation_with_members_always_keeps_an_admin(world, user):
    other = join(world, user.account, "admin")
    join(world, user.account, "viewer")
    leaving = [
        partial(each.account.status, "DELETE", ME, {"password": PASSWORD}) for each in (user, other)
    ]
    statuses = together(*leaving)
    assert sorted(statuses) == [200, 409]
    last = (user, other)[statuses.index(409)]
    assert (
        last.account.refused(409, "PATCH", member(last), {"role": "viewer"})["code"] == "last_admin"
    )
    sign_up(world).account.delete(ME, {"password": PASSWORD})


def test_an_ended_trial_holds_on_every_service_and_stops_no_agent(make_world):
    world = make_world()
    user = sign_up(world)
    fleet, intel = world.fleet.using(user.token), world.intel.using(user.token)
    path = f"/api/orgs/{user.org_id}"

    def lookup_limit():
        return intel.send("GET", "/api/iocs/203.0.113.1").headers["ratelimit-limit"]

    world.account.patch(path, {"tier": "pro", "trialEndsAt": ago(world, hours=-1)})
    soon(lambda: lookup_limit() == "12000")
    world.settle()
    agents = [soon(partial(enrol, fleet)) for _ in range(11)]
    assert user.account.get(ME)["machineLimit"] == 500
    world.clock.advance(hours=1)
    assert (user.account.get(ME)["tier"], lookup_limit()) == ("community", "1200")
    fleet.refused(403, "POST", "/api/agents/register", {"hostname": "h", "os": "o", "version": "1"})
    agents[-1].api.post(f"{agents[-1].path}/heartbeat")
    renewed = world.account.patch(path, {"tier": "pro"})
    assert (renewed["tier"], renewed["trialEndsAt"]) == ("pro", None)


def test_an_operator_creates_an_organisation_and_trust_reaches_intel(world):
    org = world.account.post("/api/orgs", {"id": fresh("org"), "name": "Partner"})
    world.account.refused(409, "POST", "/api/orgs", {"id": org["id"]})
    intel = world.intel.using(world.key("reporter", org_id=org["id"]))
    assert submit(intel, threat())["warnings"]
    world.account.patch(f"/api/orgs/{org['id']}", {"trusted": True})
    soon(lambda: submit(intel, threat())["warnings"] == [])
    assert world.account.get("/api/orgs")[0]["id"] == org["id"]


def test_a_user_sees_and_ends_their_own_sessions(world, guest, user):
    browser = guest.with_headers(User_Agent="A browser")
    second, third = (guest.using(browser.post(LOGIN, credentials(user))["token"]) for _ in range(2))
    newest, _, own = user.account.get("/api/auth/sessions")
    assert (newest["userAgent"], newest["current"], own["current"]) == ("A browser", False, True)
    sign_up(world).account.refused(404, "DELETE", f"/api/auth/sessions/{newest['id']}")
    user.account.delete(f"/api/auth/sessions/{newest['id']}")
    assert [each.status("GET", ME) for each in (second, third)] == [200, 401]
    user.account.delete("/api/auth/sessions")
    assert [each.status("GET", ME) for each in (second, user.account)] == [401, 200]


def test_a_stolen_session_neither_deletes_the_account_nor_leaves_a_way_back_in(world):
    user = verified(world)
    user.account.refused(403, "DELETE", member(user))
    user.account.post(INVITATIONS, {"email": "thief@example.com", "role": "admin"})
    change = {"currentPassword": PASSWORD, "newPassword": "something new"}
    user.account.post("/api/auth/change-password", change)
    assert user.account.get(INVITATIONS) == []
