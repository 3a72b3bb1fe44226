from tests.support.api import soon
from tests.support.people import (
    LOGIN,
    ME,
    RESET,
    SETUP,
    VERIFY,
    code,
    credentials,
    enable_totp,
    join,
    key_of,
    mailed_token,
    reset_token,
    verified,
)
from tests.support.samples import PASSWORD, sign_up

AGAIN, SESSIONS, KEYS = "/api/auth/reauthenticate", "/api/auth/sessions", "/api/keys"
INVITATIONS = "/api/org/invitations"


def test_grave_steps_need_a_recent_sign_in_or_the_password_again(make_world):
    world = make_world("account")
    user, guest = verified(world), world.account.using(None)
    member = join(world, user.account, "viewer")
    enable_totp(world, member)
    other, key = guest.post(LOGIN, credentials(user))["token"], key_of(user.account, "admin")
    (other_id,) = [each["id"] for each in user.account.get(SESSIONS) if not each["current"]]
    world.account.post(INVITATIONS, {"email": user.email})
    invitation, setup = mailed_token(world.mail, user.email, "inv"), user.account.post(SETUP)
    world.clock.advance(minutes=14)
    key_of(user.account, "admin")
    world.clock.advance(minutes=2)

    def refused(api, *step):
        assert api.refused(403, *step)["code"] == "reauthentication_required", step

    path, admin_key = f"/api/org/members/{member.id}", {"name": "k", "role": "admin"}
    steps = [
        ("POST", VERIFY, {"totpCode": code(world, setup)}),
        ("POST", KEYS, admin_key),
        ("POST", INVITATIONS, {"email": "new@example.com", "role": "admin"}),
        ("DELETE", f"{SESSIONS}/{other_id}"),
        ("DELETE", SESSIONS),
        ("PATCH", "/api/org", {"requireTwoFactor": True}),
        ("POST", f"{path}/recovery"),
        ("PATCH", path, {"role": "admin"}),
        ("DELETE", f"{path}/sessions"),
        ("DELETE", path),
    ]
    accept = ("POST", "/api/auth/accept-invitation", {"token": invitation})
    for step in [("POST", SETUP), *steps, accept]:
        refused(user.account, *step)
    key_of(user.account, "analyst")
    key_of(guest.using(key), "admin")

    for form in ({}, {"password": "not this one"}):
        user.account.refused(400, "POST", AGAIN, form)
    refused(user.account, "POST", KEYS, admin_key)
    user.account.post(AGAIN, {"password": PASSWORD})
    refused(guest.using(other), "POST", KEYS, admin_key)
    for step in [*steps, accept]:
        user.account.envelope(*step)
    world.clock.advance(minutes=16)
    refused(user.account, "DELETE", SESSIONS)
    user.account.post("/api/auth/logout")


def test_removing_a_factor_always_needs_the_password(world, user):
    enable_totp(world, user)
    for path in ("/api/auth/totp/disable", "/api/auth/totp/backup-codes"):
        assert user.account.refused(400, "POST", path, {})["error"] == "password: is required"


def test_a_session_ends_when_idle_and_use_on_any_service_keeps_it(make_world):
    world = make_world(session_idle_seconds=3600)
    users = {name: sign_up(world) for name in ("account", "intel", "fleet")}
    idle = sign_up(world)
    key = key_of(idle.account, "admin")
    world.settle()
    world.clock.advance(minutes=40)
    moment = world.clock.now()
    for name, user in users.items():
        getattr(world, name).using(user.token).get("/api/audit-log")
    # Asking over HTTP would itself be a use.
    used = "SELECT count(*) FROM sessions WHERE used_at >= %s"
    soon(lambda: world.sql("account", used, moment) == [(3,)])
    world.clock.advance(minutes=40)
    for name in users:
        service = getattr(world, name)
        soon(
            lambda service=service: service.using(idle.token).refused(401, "GET", "/api/audit-log")
        )
        service.using(key).get("/api/audit-log")
    for user in users.values():
        assert user.account.get(ME)["idleSeconds"] == 3600


def test_one_session_too_many_ends_the_idlest(make_world):
    world = make_world("account", max_sessions=2)
    user, guest = sign_up(world), world.account.using(None)
    second = guest.using(guest.post(LOGIN, credentials(user))["token"])
    world.clock.advance(minutes=1)
    soon(lambda: max(user.account.get(SESSIONS), key=lambda each: each["lastUsedAt"])["current"])
    third = guest.using(guest.post(LOGIN, credentials(user))["token"])
    assert [each.status("GET", ME) for each in (user.account, second, third)] == [200, 401, 200]


def test_a_reset_shows_the_keys_that_the_user_made_and_can_end_them(world, guest):
    user = verified(world)
    key = guest.using(key_of(user.account, "admin"))
    made = [key.token, key_of(user.account, "feed"), key_of(key, "enroller")]
    colleagues = key_of(join(world, user.account, "admin").account, "admin")
    form = {"token": reset_token(world, user)}
    guest.refused(400, "POST", f"{RESET}/preview", {"token": "rst_unknown"})
    preview = guest.send("POST", f"{RESET}/preview", form)
    assert not any(token in preview.text for token in made)
    shown = preview.json()["data"]
    assert sorted(each["role"] for each in shown["keys"]) == ["admin", "enroller", "feed"]
    assert shown["leavesOrganisation"] is False

    form["newPassword"] = "something new"
    guest.refused(400, "POST", RESET, form | {"revokeKeys": True})
    assert guest.post(RESET, form | {"endKeys": True})["keys"] == []
    for token in made:
        guest.using(token).refused(401, "GET", "/api/org")
    assert guest.using(colleagues).get("/api/org")["id"] == user.org_id


def test_a_new_password_tells_of_the_withdrawn_invitations_and_the_keys_left(world):
    user = verified(world)
    key_of(user.account, "feed")
    invited = user.account.post(INVITATIONS, {"email": "ann@example.com"})
    change = {"currentPassword": PASSWORD, "newPassword": "something new"}
    answer = user.account.post("/api/auth/change-password", change)
    assert [each["id"] for each in answer["withdrawnInvitations"]] == [invited["id"]]
    assert "ann@example.com" in answer["message"]
    assert [each["role"] for each in answer["keys"]] == ["feed"]
