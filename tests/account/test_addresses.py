"""Verifying an address, taking over an account that was never verified, and moving."""

from functools import partial
from types import SimpleNamespace

import pytest

from tests.support.api import soon
from tests.support.people import (
    LOGIN,
    ME,
    RESET,
    credentials,
    enable_totp,
    join,
    key_of,
    mailed_token,
    reset_token,
    verified,
)
from tests.support.samples import PASSWORD, fresh, sign_up, together

INVITATIONS, VERIFY_EMAIL = "/api/org/invitations", "/api/auth/verify-email"
ACCEPT, REGISTER, NEW = "/api/auth/accept-invitation", "/api/auth/register", "the owner's phrase"


def someone():
    return {"email": f"{fresh()}@example.com"}


def invite(world, admin, user):
    shown = admin.account.post(INVITATIONS, {"email": user.email, "role": "analyst"})["token"]
    return SimpleNamespace(shown=shown, mailed=mailed_token(world.mail, user.email, "inv"))


@pytest.fixture
def squatter(world, guest, user):
    key = key_of(user.account, "admin")
    makers = (user.account, guest.using(key))
    keys = [key_of(maker, role) for maker in makers for role in ("viewer", "feed", "enroller")]
    user.held = [user.token, guest.post(LOGIN, credentials(user))["token"], key, *keys]
    enable_totp(world, user)
    world.settle()
    return user


def assert_nothing_is_left(world, squatter):
    world.settle()
    for service in (world.account, world.intel, world.fleet):
        for token in squatter.held:
            service.using(token).refused(401, "GET", "/api/audit-log")
    guest = world.account.using(None)
    assert guest.refused(401, "POST", LOGIN, credentials(squatter))["code"] == "invalid_credentials"
    owner = guest.post(LOGIN, credentials(squatter, password=NEW))["user"]
    assert (owner["emailVerified"], owner["totpEnabled"]) == (True, False)
    return owner


def test_only_a_verified_user_and_her_keys_can_invite(world, guest, user):
    key = guest.using(key_of(user.account, "admin"))
    callers = (user.account, key, guest.using(key_of(key, "admin")))
    for caller in callers:
        assert caller.refused(403, "POST", INVITATIONS, someone())["code"] == "email_unverified"
    form = {"token": mailed_token(world.mail, user.email, "ver")}
    guest.refused(401, "POST", VERIFY_EMAIL, form)
    sign_up(world).account.refused(400, "POST", VERIFY_EMAIL, form)
    assert user.account.get(ME)["emailVerified"] is False

    attempt = partial(user.account.status, "POST", VERIFY_EMAIL, form)
    assert sorted(together(*[attempt] * 4)) == [200, 400, 400, 400]
    for caller in callers:
        caller.post(INVITATIONS, someone())
    user.account.refused(409, "POST", f"{VERIFY_EMAIL}/resend")


def test_the_mail_can_be_sent_again_up_to_five_an_hour(world, user):
    statuses = [user.account.status("POST", f"{VERIFY_EMAIL}/resend") for _ in range(5)]
    assert statuses == [200] * 4 + [429]
    user.account.post(VERIFY_EMAIL, {"token": mailed_token(world.mail, user.email, "ver", 5)})


def test_an_operator_can_verify_an_address(world, user):
    user.account.refused(403, "POST", path := f"/api/org/members/{user.id}/verify")
    world.account.post(path)
    assert user.account.get(ME)["emailVerified"] is True


def test_a_reset_takes_an_unverified_account_over(world, guest, squatter):
    token = reset_token(world, squatter)
    preview = guest.post(f"{RESET}/preview", {"token": token})
    assert (preview["emailVerified"], preview["leavesOrganisation"]) == (False, True)
    form = {"token": token, "newPassword": NEW}
    assert guest.post(RESET, form)["keys"] == []
    owner = assert_nothing_is_left(world, squatter)
    assert (owner["org_id"] == squatter.org_id, owner["role"]) == (False, "admin")


def test_whoever_made_the_account_herself_loses_nothing_by_a_reset(world, guest, user):
    key, setup = key_of(user.account, "admin"), enable_totp(world, user)
    guest.post(RESET, {"token": reset_token(world, user), "newPassword": NEW, "ownAccount": True})
    guest.using(key).get("/api/keys")
    proof = credentials(user, password=NEW, backupCode=setup["backupCodes"][0])
    me = guest.post(LOGIN, proof)["user"]
    assert (me["org_id"], me["emailVerified"], me["totpEnabled"]) == (user.org_id, True, True)


def test_an_invitation_is_previewed_until_it_is_used(world, guest):
    invited, path = someone(), "/api/auth/invitation/preview"
    form = {"token": world.account.post(INVITATIONS, invited)["token"]}
    assert guest.post(path, form).items() >= {"orgName": "Default", "role": "viewer"}.items()
    sign_up(world, **invited, invitation=form["token"])
    assert guest.refused(400, "POST", path, form)["code"] == "invalid_token"


def test_only_the_mailed_invitation_takes_an_unverified_account_over(world, guest, squatter):
    tokens = invite(world, admin := verified(world), squatter)
    form = {"email": squatter.email, "name": "Owner", "password": NEW}
    guest.refused(409, "POST", REGISTER, form | {"invitation": tokens.shown})
    squatter.account.get(ME)
    attempt = partial(guest.status, "POST", REGISTER, form | {"invitation": tokens.mailed})
    statuses = together(*[attempt] * 4)
    assert sorted(statuses) == [201, 400, 400, 400]
    assert assert_nothing_is_left(world, squatter)["org_id"] == admin.org_id


def test_no_key_survives_a_takeover_that_it_raced(world, guest, user):
    form = {"token": reset_token(world, user), "newPassword": NEW}
    makes = [partial(user.account.send, "POST", "/api/keys", {"name": "k", "role": "feed"})] * 4
    answers = together(*makes, partial(guest.send, "POST", RESET, form), *makes)
    assert answers.pop(4).status_code == 200
    assert {answer.status_code for answer in answers} <= {201, 401}
    assert world.account.get("/api/keys", org_id=user.org_id) == []


def test_the_token_shown_to_the_inviter_verifies_nothing(world):
    admin, invited = verified(world), someone()
    shown = admin.account.post(INVITATIONS, invited)["token"]
    assert sign_up(world, **invited, invitation=shown).emailVerified is False
    assert join(world, admin.account, "viewer").emailVerified is True


def test_someone_with_an_account_accepts_an_invitation_and_moves(world, guest):
    admin, user = verified(world, name="Acme"), verified(world)
    left = [key_of(user.account, "admin"), guest.post(LOGIN, credentials(user))["token"]]
    form = {"token": invite(world, admin, user).mailed}
    again = {"email": user.email, "name": "N", "password": PASSWORD, "invitation": form["token"]}
    assert "accept" in guest.refused(409, "POST", REGISTER, again)["error"]
    sign_up(world).account.refused(400, "POST", ACCEPT, form)

    statuses = together(*[partial(user.account.status, "POST", ACCEPT, form)] * 4)
    assert statuses.count(200) == 1
    assert set(statuses) <= {200, 400, 403}
    me = user.account.get(ME)
    assert (me["org_id"], me["orgName"], me["role"]) == (admin.org_id, "Acme", "analyst")
    for token in left:
        guest.using(token).refused(401, "GET", "/api/org")
    assert admin.account.get("/api/org")["members"] == 2
    world.settle()
    policy = world.fleet.using(admin.token).post("/api/policy", {"name": "Ours", "rules": []})
    soon(lambda: world.fleet.using(user.token).get(f"/api/policy/{policy['id']}"))


def test_the_last_admin_cannot_move_and_leave_members_behind(world, user):
    join(world, user.account, "viewer")
    form = {"token": invite(world, verified(world), user).mailed}
    assert user.account.refused(409, "POST", ACCEPT, form)["code"] == "last_admin"


def test_the_profile_names_the_organisation_and_says_whether_it_is_trusted(world, user):
    assert user.account.get(ME)["trusted"] is False
    world.account.patch(f"/api/orgs/{user.org_id}", {"name": "Größe", "trusted": True})
    me = user.account.get(ME)
    assert (me["orgName"], me["trusted"]) == ("Größe", True)


def test_an_operator_takes_an_account_over_for_its_owner(world, guest, user, command):
    key = guest.using(key_of(user.account, "admin"))
    arguments = ("users", "reset-password", user.email, "--password-stdin")
    assert "Still works" in command(world, *arguments, stdin=NEW)
    assert "Still works" not in command(world, *arguments, "--take-over", stdin=NEW)
    soon(lambda: key.status("GET", "/api/keys") == 401)
    assert guest.post(LOGIN, credentials(user, password=NEW))["user"]["emailVerified"] is True
