from functools import partial

import pytest
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url, encode_cbor

from tests.support.api import soon
from tests.support.authenticator import PASSKEY_LOGIN, PASSKEYS, PORTAL, Authenticator
from tests.support.people import (
    LOGIN,
    ME,
    RESET,
    credentials,
    enable_totp,
    join,
    reset_token,
    verified,
)
from tests.support.samples import fresh, sign_up, together
from tests.support.world import new_world

REAUTHENTICATE, OTHER_PORTAL = "/api/auth/reauthenticate", "https://other.example"
GARBAGE = [b"", b"\xff" * 40, b"[]", b"7", b"[" * 5000, b"\x81" * 5000, encode_cbor([1])]
GARBAGE += [b'{"type": 1, "challenge": 1, "origin": 1}', b'["type", "challenge", "origin"]']
GARBAGE += [encode_cbor({"fmt": "none", "attStmt": 1, "authData": each}) for each in (1, "a" * 40)]


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    settings = {"portal_url": PORTAL, "cors_origins": OTHER_PORTAL}
    with new_world(cluster, tmp_path_factory.mktemp("world"), "account", **settings) as shared:
        yield shared


@pytest.fixture
def device(user):
    (device := Authenticator()).add(user.account)
    return device


def refusal(api, status, path, body):
    error = api.refused(status, "POST", path, body)
    assert error["code"] == "passkey_invalid"
    return error["error"]


def test_a_passkey_is_added_listed_and_removed(world, guest, user):
    added = (device := Authenticator()).add(user.account)
    assert (added["name"], added["site"]) == ("A laptop", "portal.example")
    assert guest.post(PASSKEY_LOGIN, device.proof(guest))["user"]["id"] == user.id
    [listed] = user.account.get(PASSKEYS)
    assert listed["id"] == added["id"]
    assert listed["lastUsedAt"]
    stranger, path = sign_up(world).account, f"{PASSKEYS}/{added['id']}"
    assert stranger.get(PASSKEYS) == []
    stranger.refused(404, "DELETE", path)

    user.account.delete(path)
    assert "removed" in refusal(guest, 401, PASSKEY_LOGIN, device.proof(guest))
    assert guest.post(LOGIN, credentials(user))["user"]["passkeys"] == 0


def test_without_a_pin_it_is_only_a_second_factor(guest, user, device):
    device.verifies = False
    assert "verif" in refusal(guest, 401, PASSKEY_LOGIN, device.proof(guest))
    assert guest.refused(401, "POST", LOGIN, credentials(user))["code"] == "totp_required"
    assert guest.post(LOGIN, credentials(user) | device.proof(guest))["user"]["id"] == user.id


def test_backup_codes_come_with_the_first_factor_only(world, guest, user):
    first, second = (Authenticator().add(user.account)["backupCodes"] for _ in range(2))
    assert second == []
    guest.post(LOGIN, credentials(user, backupCode=first[0]))
    enable_totp(world, other := sign_up(world))
    assert Authenticator().add(other.account)["backupCodes"] == []


@pytest.mark.parametrize("path", [PASSKEY_LOGIN, LOGIN])
def test_simultaneous_uses_of_one_challenge_give_one_session(guest, user, device, path):
    device.count = -1  # a synced passkey always counts 0, so only the challenge stops a replay
    body = device.proof(guest) | (credentials(user) if path == LOGIN else {})
    attempt = partial(guest.status, "POST", path, body)
    assert sorted(together(*[attempt] * 4)) == [200, 401, 401, 401]


def test_one_challenge_adds_one_passkey_for_the_user_who_asked(world, user):
    options = user.account.post(f"{PASSKEYS}/options")
    bodies = [{"name": "N", "passkey": Authenticator().create(options)} for _ in range(3)]
    refusal(sign_up(world).account, 400, PASSKEYS, bodies[0])
    attempts = [partial(user.account.status, "POST", PASSKEYS, body) for body in bodies]
    assert sorted(together(*attempts)) == [201, 400, 400]


def test_another_origin_is_refused(guest, user, device):
    device.origin = "https://phishing.example"
    assert "origin" in refusal(guest, 401, PASSKEY_LOGIN, device.proof(guest))
    elsewhere = Authenticator(device.origin).registration(user.account)
    assert "origin" in refusal(user.account, 400, PASSKEYS, elsewhere)
    guest.with_headers(Origin=device.origin).refused(409, "POST", f"{PASSKEY_LOGIN}/options")
    device.origin = OTHER_PORTAL
    proof = device.proof(guest.with_headers(Origin=OTHER_PORTAL))
    assert "made for portal.example" in refusal(guest, 401, PASSKEY_LOGIN, proof)


def test_another_users_passkey_proves_nothing(world, guest, device):
    Authenticator().add((other := sign_up(world)).account)
    refusal(guest, 401, LOGIN, credentials(other) | device.proof(guest))
    refusal(other.account, 400, REAUTHENTICATE, device.proof(guest))
    assert "taken" in refusal(other.account, 400, PASSKEYS, device.registration(other.account))


def test_a_sign_count_that_goes_back_shows_a_copy(guest, device):
    device.count = 9
    guest.post(PASSKEY_LOGIN, device.proof(guest))
    device.count = 4
    assert "count" in refusal(guest, 401, PASSKEY_LOGIN, device.proof(guest))


def test_a_challenge_lasts_five_minutes(world, guest, user, device):
    proof, new = device.proof(guest), Authenticator().registration(user.account)
    world.clock.advance(minutes=5, seconds=1)
    assert "expired" in refusal(guest, 401, PASSKEY_LOGIN, proof)
    assert "expired" in refusal(user.account, 400, PASSKEYS, new)


@pytest.mark.parametrize(
    ("path", "field"),
    [(PASSKEY_LOGIN, each) for each in ("clientDataJSON", "authenticatorData", "signature")]
    + [(PASSKEYS, each) for each in ("clientDataJSON", "attestationObject")],
)
def test_garbage_is_refused(guest, user, device, path, field):
    adding = path == PASSKEYS
    body = Authenticator().registration(user.account) if adding else device.proof(guest)
    response = body["passkey"]["response"]
    sound = base64url_to_bytes(response[field])
    for garbage in [*GARBAGE, sound[:-1], sound[: len(sound) // 2]]:
        response[field] = bytes_to_base64url(garbage)
        refusal(user.account, 400 if adding else 401, path, body)


def test_garbage_in_place_of_a_public_key_is_refused(user):
    for garbage in [*GARBAGE, encode_cbor({1: 2, 3: [], -1: {}, -2: 1, -3: 1})]:
        (device := Authenticator()).public_key = garbage
        refusal(user.account, 400, PASSKEYS, device.registration(user.account))


def test_a_passkey_renews_a_recent_sign_in(world, guest, user, device):
    world.clock.advance(minutes=16)
    path = f"{PASSKEYS}/{user.account.get(PASSKEYS)[0]['id']}"
    for method, each in [("DELETE", path), ("POST", f"{PASSKEYS}/options")]:
        assert user.account.refused(403, method, each)["code"] == "reauthentication_required"
    device.verifies = False
    refusal(user.account, 400, REAUTHENTICATE, device.proof(guest))
    device.verifies = True
    user.account.post(REAUTHENTICATE, device.proof(guest))
    user.account.delete(path)


def test_a_passkey_satisfies_required_two_factor(world):
    owner = world.account.using(world.key("admin", org_id=fresh("org")))
    admin, member = (join(world, owner, "admin").account for _ in range(2))
    Authenticator().add(admin)
    admin.patch("/api/org", {"requireTwoFactor": True})
    soon(lambda: member.status("GET", "/api/org") == 403)
    Authenticator().add(member)
    assert member.get(ME)["needsTwoFactor"] is False
    assert member.get("/api/org")["membersWithTotp"] == 2


def test_after_a_reset_a_passkey_needs_the_new_password_once(world, guest):
    user, new = verified(world), "a phrase that no thief knows"
    (device := Authenticator()).add(user.account)
    guest.post(RESET, {"token": reset_token(world, user), "newPassword": new})
    assert "reset" in refusal(guest, 401, PASSKEY_LOGIN, device.proof(guest))
    guest.post(LOGIN, credentials(user, password=new) | device.proof(guest))
    assert guest.post(PASSKEY_LOGIN, device.proof(guest))["user"]["id"] == user.id
