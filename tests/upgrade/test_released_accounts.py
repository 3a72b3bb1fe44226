"""Accounts as the first release stored them."""

from types import SimpleNamespace

import psycopg
import pytest

from tests.support.people import LOGIN, ME, RESET, code, credentials, reset_token
from tests.support.world import World
from tests.upgrade import dumps
from vedette_runtime.access import tokens

# The dump has no key that a user made, so these are added as that release wrote them.
KEYS = {  # name: role, and the name of its maker
    "own": ("admin", None),
    "machine": ("feed", None),
    "child": ("viewer", "own"),
    "child-machine": ("enroller", "own"),
    "unrelated": ("feed", "tests"),
}
_ADD_KEY = """
    WITH maker AS (SELECT * FROM account.credentials WHERE name = %(maker)s),
    made AS (
        INSERT INTO account.credentials
        SELECT 'kid_' || %(name)s, %(hash)s, 'key', org_id, %(role)s, %(name)s, %(hint)s,
               created_at, CASE WHEN %(dependent)s THEN user_id END, NULL, NULL, false
        FROM maker)
    INSERT INTO account.audit (at, org_id, action, resource, details, api_key, actor, ip)
    SELECT created_at, org_id, 'create', 'keys', %(details)s, hint, name, '127.0.0.1' FROM maker"""


@pytest.fixture
def released(cluster, tmp_path):
    version = dumps.load(dumps.FOLDER / "0003.json.gz")
    user = SimpleNamespace(**version["credentials"]["member"], keys={})
    world = World(cluster, None, tmp_path, {})
    world.clock.advance(seconds=version["at"] - world.clock.seconds())
    with psycopg.connect(world.databases["account"]) as connection:
        connection.execute(version["sql"]["account"])
        for name, (role, maker) in KEYS.items():
            user.keys[name] = token = tokens.new_token("key")
            row = {
                "name": name,
                "role": role,
                "maker": maker or user.email,
                "hash": tokens.digest(token),
                "hint": f"{token[:4]}...{token[-4:]}",
                "dependent": role in ("admin", "viewer"),
                "details": f"kid_{name}: {role} key {name}",
            }
            connection.execute(_ADD_KEY, row)
    try:
        yield world, world.start("account").using(None), user
    finally:
        world.stop()


def test_sessions_and_factors_go_on_and_a_reset_finds_the_earlier_keys(released):
    world, guest, user = released
    me = guest.using(user.session).get(ME)
    assert (me["emailVerified"], me["totpEnabled"], me["needsTwoFactor"]) == (True, True, False)
    guest.using(user.session).delete("/api/auth/sessions")  # its sign-in still counts as recent
    assert guest.refused(401, "POST", LOGIN, credentials(user))["code"] == "totp_required"
    guest.post(LOGIN, credentials(user, totpCode=code(world, user.totp, 1)))

    form = {"token": reset_token(world, user)}
    listed = guest.post(f"{RESET}/preview", form)["keys"]
    assert {key["name"] for key in listed} == KEYS.keys() - {"unrelated"}
    guest.post(RESET, form | {"newPassword": "something new", "endKeys": True})
    ended = {name for name, key in user.keys.items() if guest.using(key).status("GET", ME) == 401}
    assert ended == KEYS.keys() - {"unrelated"}
    again = credentials(user, password="something new", backupCode=user.totp["backupCodes"][0])
    after = guest.post(LOGIN, again)["user"]
    assert (after["org_id"], after["totpEnabled"]) == (me["org_id"], True)
