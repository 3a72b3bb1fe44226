from functools import partial

import pytest

from tests.support.api import soon
from tests.support.people import (
    DISABLE,
    LOGIN,
    ME,
    code,
    credentials,
    enable_totp,
    join,
    key_of,
    mailed_token,
    verified,
)
from tests.support.samples import PASSWORD, enrol, sign_up, together

ORG, ON, OFF = "/api/org", {"requireTwoFactor": True}, {"requireTwoFactor": False}
READS = {"account": ORG, "intel": "/api/iocs", "fleet": "/api/agents"}


@pytest.fixture
def admin(world):
    user = verified(world)
    enable_totp(world, user)
    return user


def everywhere(world, token, refusal=None):
    """Wait until all services admit the token, or refuse it with this code."""
    for name, path in READS.items():
        read = partial(getattr(world, name).using(token).send, "GET", path)
        soon(lambda read=read: read().json().get("code") == refusal)


def test_a_member_without_a_factor_can_only_set_one_up_while_keys_and_agents_go_on(
    world, guest, admin
):
    member = join(world, admin.account, "admin")
    key, other = key_of(member.account, "admin"), guest.post(LOGIN, credentials(member))["token"]
    everywhere(world, member.token)
    agent = enrol(fleet := world.fleet.using(member.token))
    with fleet.stream() as stream:
        assert admin.account.patch(ORG, ON)["requireTwoFactor"] is True
        stream.next("END")
    everywhere(world, member.token, "two_factor_required")
    fleet.refused(403, "GET", "/api/events/stream")
    member.account.refused(403, "PATCH", ORG, OFF)
    member.account.refused(403, "POST", "/api/keys", {"name": "way round", "role": "viewer"})
    assert member.account.get(ME)["needsTwoFactor"] is True
    member.account.post("/api/auth/reauthenticate", {"password": PASSWORD})
    for token in (admin.token, key):
        everywhere(world, token)
    agent.api.post(f"{agent.path}/heartbeat")

    enable_totp(world, member)
    everywhere(world, member.token)
    guest.using(other).refused(401, "GET", ME)  # it may be that of someone with only the password


def test_an_admin_without_a_factor_cannot_require_one(user):
    assert user.account.refused(409, "PATCH", ORG, ON)["code"] == "own_two_factor_first"
    assert user.account.get(ORG)["requireTwoFactor"] is False


def test_the_rule_holds_for_newcomers_and_one_organisation_until_it_is_lifted(world, guest, admin):
    stranger = sign_up(world)
    admin.account.patch(ORG, ON)
    member = join(world, admin.account, "admin")
    everywhere(world, member.token, "two_factor_required")
    everywhere(world, stranger.token)
    guest.using(guest.post(LOGIN, credentials(member))["token"]).post("/api/auth/logout")
    admin.account.patch(ORG, OFF)
    everywhere(world, member.token)


def test_the_last_admin_is_restricted_without_her_factor_but_never_locked_out(
    world, admin, command
):
    admin.account.patch(ORG, ON)
    for remove in (
        partial(admin.account.post, DISABLE, {"password": PASSWORD}),
        partial(command, world, "users", "reset-totp", admin.email),
    ):
        remove()
        everywhere(world, admin.token, "two_factor_required")
        enable_totp(world, admin)
        everywhere(world, admin.token)


def test_no_login_escapes_the_rule_that_it_raced(world, guest, admin):
    logins = [partial(guest.post, LOGIN, credentials(join(world, admin.account, "viewer")))] * 4
    sessions = together(*logins, partial(admin.account.patch, ORG, ON), *logins)
    del sessions[4]
    refusals = [guest.using(each["token"]).refused(403, "GET", ORG) for each in sessions]
    assert {each["code"] for each in refusals} == {"two_factor_required"}


def test_a_recovery_code_needs_the_password_and_removes_the_lost_factor_once(world, guest, admin):
    member = join(world, admin.account, "viewer")
    path = f"/api/org/members/{member.id}/recovery"
    admin.account.refused(400, "POST", path)
    lost = enable_totp(world, member)
    admin.account.patch(ORG, ON)
    sign_up(world).account.refused(404, "POST", path)
    admin.account.post(path)
    mailed = mailed_token(world.mail, member.email, "rec")
    guest.refused(401, "POST", LOGIN, credentials(admin, backupCode=mailed))
    form = credentials(member, backupCode=mailed)
    guest.refused(401, "POST", LOGIN, form | {"password": "not this one"})

    session = guest.post(LOGIN, form)
    assert (session["user"]["totpEnabled"], session["user"]["needsTwoFactor"]) == (False, True)
    member.account.refused(401, "GET", ME)
    member.account = guest.using(session["token"])
    new = enable_totp(world, member)
    for spent in (mailed, lost["backupCodes"][0]):
        guest.refused(401, "POST", LOGIN, credentials(member, backupCode=spent))
    guest.post(LOGIN, credentials(member, totpCode=code(world, new, 1)))
