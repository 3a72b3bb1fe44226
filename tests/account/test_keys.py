from tests.support.api import soon
from tests.support.samples import ago, sign_up

KEYS = "/api/keys"


def make(maker, role, **fields):
    return maker.post(KEYS, {"name": "test", "role": role} | fields)


def test_a_key_is_shown_once_and_works_on_every_service_until_revoked(world, user):
    key = make(user.account, "admin")
    services = [each.using(key["key"]) for each in (world.account, world.intel, world.fleet)]
    assert [service.status("GET", "/api/audit-log") for service in services] == [200] * 3
    assert user.account.get(KEYS) == [{name: key[name] for name in key if name != "key"}]
    user.account.delete(f"{KEYS}/{key['id']}")
    soon(lambda: [service.refused(401, "GET", "/api/audit-log") for service in services])


def test_an_admin_cannot_reach_above_or_outside(world, user):
    for fields in [{"role": "operator"}, {"org_id": "default"}, {"rateLimit": 5}]:
        user.account.refused(403, "POST", KEYS, {"name": "test", "role": "feed"} | fields)
    user.account.refused(400, "POST", KEYS, {"name": "test", "role": "agent"})
    above = make(world.account, "operator", org_id=user.org_id)
    user.account.refused(403, "DELETE", f"{KEYS}/{above['id']}")
    sign_up(world).account.refused(404, "DELETE", f"{KEYS}/{above['id']}")


def test_a_persons_key_ends_with_the_key_that_made_it_and_a_machines_does_not(world, user):
    parent = make(user.account, "admin", expiresAt=ago(world, days=-1))
    child = make(world.account.using(parent["key"]), "admin")
    assert child["expiresAt"] == parent["expiresAt"]
    make(world.account.using(child["key"]), "viewer")
    machine = make(world.account.using(child["key"]), "feed")
    user.account.delete(f"{KEYS}/{parent['id']}")
    assert [(key["id"], key["expiresAt"]) for key in user.account.get(KEYS)] == [
        (machine["id"], None)
    ]


def test_keys_expire_and_only_live_ones_count_against_the_limit(make_world):
    world = make_world("account", max_keys=1)
    user = sign_up(world)
    key = make(user.account, "admin", expiresAt=ago(world, hours=-1))
    assert (
        "limit of 1"
        in user.account.refused(400, "POST", KEYS, {"name": "n", "role": "feed"})["error"]
    )
    world.clock.advance(hours=1)
    world.account.using(key["key"]).refused(401, "GET", KEYS)
    make(user.account, "feed")


def test_a_key_hands_its_rate_limit_down(world, user):
    limited = make(world.account, "admin", org_id=user.org_id, rateLimit=5)
    assert make(world.account.using(limited["key"]), "feed")["rateLimit"] == 5


def test_a_key_shows_its_tlp_ceiling_which_is_never_red(user):
    assert make(user.account, "feed", maxTlp="amber")["maxTlp"] == "amber"
    make(user.account, "viewer")
    assert {key["role"]: key["maxTlp"] for key in user.account.get(KEYS)} == {
        "feed": "amber",
        "viewer": None,
    }
    refusal = user.account.refused(
        400, "POST", KEYS, {"name": "n", "role": "feed", "maxTlp": "red"}
    )
    assert "maxTlp" in refusal["error"]


def test_a_key_with_a_tlp_ceiling_makes_nothing_that_sees_more(world, user):
    capped = world.account.using(make(user.account, "admin", maxTlp="green")["key"])

    capped.refused(403, "POST", KEYS, {"name": "n", "role": "feed", "maxTlp": "amber"})
    capped.refused(403, "POST", "/api/org/invitations", {"email": "someone@example.org"})
    assert make(capped, "viewer", maxTlp="clear")["maxTlp"] == "clear"
    assert make(capped, "feed", maxTlp="green")["maxTlp"] == "green"
    inherited = {role: make(capped, role)["maxTlp"] for role in ("admin", "gateway", "feed")}
    assert inherited == {"admin": "green", "gateway": "green", "feed": None}


def test_the_command_makes_and_lists_a_key_with_a_tlp_ceiling(world, command):
    command(world, "keys", "create", "--name", "partner", "--role", "feed", "--max-tlp", "GREEN")
    assert "feed up to TLP green" in command(world, "keys", "list")
