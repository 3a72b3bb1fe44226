import json
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey
from webauthn.helpers import bytes_to_base64url

from tests.support.api import Api
from tests.support.authenticator import PASSKEY_LOGIN, PORTAL, Authenticator
from tests.support.identity_provider import (
    CLIENT,
    FINISH,
    SECRET,
    SSO,
    START,
    IdentityProvider,
    person,
    providing,
)
from tests.support.people import (
    LOGIN,
    ME,
    RESET,
    code,
    credentials,
    enable_totp,
    join,
    reset_token,
    verify,
)
from tests.support.samples import PASSWORD, fresh, together
from tests.support.world import new_world

SETTINGS = {"portal_url": PORTAL, "sso_private_ranges": "127.0.0.1"}
ROLES = [{"group": "staff", "role": "viewer"}, {"group": "it", "role": "admin"}]


@dataclass
class Org:
    """A trusted organisation with a provider. `api` has an admin's key."""

    id: str
    api: Api
    provider: IdentityProvider

    def form(self, **options):
        return self.provider.form(roles=ROLES) | options

    def set_up(self, **options):
        return self.api.put(SSO, self.form(**options))

    def visit(self, claims, **how):
        return self.provider.visit(self.api, self.id, claims, **how)

    def finish(self, body, **proof):
        return self.api.using(self.api.using(None).post(FINISH, body | proof)["token"])

    def sign_in(self, claims, **proof):
        return self.finish(self.visit(claims), **proof)

    def refused(self, status, body, **proof):
        return self.api.using(None).refused(status, "POST", FINISH, body | proof)


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("world"), "account", **SETTINGS) as shared:
        yield shared


@pytest.fixture
def provider(world):
    with providing(world.clock) as started:
        yield started


@pytest.fixture
def org(world, provider):
    return new_org(world, provider)


def new_org(world, provider):
    id = fresh("org")
    org = Org(id, world.account.using(world.key("admin", org_id=id)), provider)
    org.set_up()
    return org


def test_a_first_sign_in_makes_a_member_whose_role_follows_her_groups(org):
    org.sign_in(person("it"))
    first = org.sign_in(claims := person("staff", "it", "others")).get(ME)
    expected = {"org_id": org.id, "role": "admin", "email": claims["email"], "name": "A Person"}
    expected |= {"emailVerified": False, "usesSso": True, "usesPassword": False}
    assert first.items() >= expected.items()
    later = org.sign_in(claims | {"groups": ["staff"], "email": "new@example.com"}).get(ME)
    assert (later["id"], later["role"]) == (first["id"], "viewer")
    assert org.refused(403, org.visit(claims | {"groups": []}))["code"] == "sso_no_role"


def test_without_a_group_she_is_refused_or_gets_the_default_role(org):
    assert org.refused(403, org.visit(person("others")))["code"] == "sso_no_role"
    assert org.api.total("/api/org/members") == 0
    org.set_up(defaultRole="analyst", groupClaim="realm.roles")
    assert org.sign_in(person("it")).get(ME)["role"] == "analyst"
    assert org.sign_in(person(realm={"roles": ["it"]})).get(ME)["role"] == "admin"


def test_the_last_admin_keeps_her_role(org):
    org.sign_in(claims := person("it"))
    for groups in (["staff"], []):
        assert org.sign_in(claims | {"groups": groups}).get(ME)["role"] == "admin"


def test_linking_an_account_needs_its_password_and_factor(world, org):
    setup = enable_totp(world, member := join(world, org.api, "viewer"))
    body = org.visit(claims := person("staff", email=member.email, amr=["mfa"]))
    assert org.refused(401, body)["code"] == "password_required"
    assert org.refused(401, body, password="not this one")["code"] == "invalid_credentials"
    assert org.refused(401, body, password=PASSWORD)["code"] == "totp_required"
    assert org.api.get(SSO)["linkedMembers"] == 0
    linked = org.finish(body, password=PASSWORD, totpCode=code(world, setup, 1))
    assert linked.get(ME)["id"] == org.sign_in(claims).get(ME)["id"] == member.id
    assert org.refused(401, org.visit(claims | {"sub": "other"}))["code"] == "password_required"


def test_another_organisations_member_is_never_signed_in(org, user):
    body = org.visit(person("it", email=user.email))
    assert org.refused(409, body, password=PASSWORD)["code"] == "email_taken"


def test_an_operator_is_never_signed_in_even_if_she_was_linked(world, provider):
    (own := Org("default", world.account, provider)).set_up()
    member = join(world, world.account, "viewer")
    session = own.sign_in(claims := person("staff", email=member.email), password=PASSWORD)
    world.account.patch(f"/api/org/members/{member.id}", {"role": "operator"})
    session.refused(401, "GET", ME)
    assert "operator" in own.refused(403, own.visit(claims), password=PASSWORD)["error"]


def test_one_subject_at_two_organisations_is_two_people(world, org):
    other = new_org(world, org.provider)
    one, two = (each.sign_in(person("it", sub="same")).get(ME) for each in (org, other))
    assert one["id"] != two["id"]
    assert (one["org_id"], two["org_id"]) == (org.id, other.id)


@pytest.mark.parametrize("name", ["sso", "iss", "state"])
def test_a_mixed_up_answer_sends_its_code_nowhere(org, name):
    body, before = org.visit(person("it")), org.provider.requests
    body["url"] = body["url"].replace(f"{name}=", f"{name}=other")
    assert "another" in org.refused(400, body)["error"]
    assert org.provider.requests == before


def test_a_code_is_useless_with_another_ticket(org):
    stolen, own = org.visit(person("it")), org.visit(person("staff"))
    own["url"] = stolen["url"].partition("&state")[0] + "&state" + own["url"].partition("&state")[2]
    assert "invalid_grant" in org.refused(400, own)["error"]


@pytest.mark.parametrize("who", ["new", "linked", "linking"])
def test_simultaneous_uses_of_one_code_give_one_session(world, guest, org, who):
    claims = person("staff")
    if who == "linked":
        org.sign_in(claims)
    if who == "linking":
        claims["email"] = join(world, org.api, "viewer").email
    body = org.visit(claims)
    if who == "linking":
        org.refused(401, body)
    attempt = partial(guest.status, "POST", FINISH, body | {"password": PASSWORD})
    first, *rest = sorted(together(*[attempt] * 4))
    assert first == 200
    assert set(rest) <= {400, 409}
    assert attempt() == 400


def test_a_ticket_expires(world, org):
    begun = org.visit(person("it"))
    org.refused(401, named := org.visit(person("it", email=join(world, org.api, "viewer").email)))
    world.clock.advance(minutes=10, seconds=1)
    for body in (begun, named):
        assert "expired" in org.refused(400, body, password=PASSWORD)["error"]


def unsigned(header, claims):
    parts = (bytes_to_base64url(json.dumps(each).encode()) for each in (header, claims))
    return ".".join(parts) + "."


def test_a_forged_token_is_refused(org):
    kid = org.provider.key.kid
    for sign in [
        lambda claims: jwt.encode({"alg": "ES256", "kid": kid}, claims, ECKey.generate_key()),
        lambda claims: jwt.encode({"alg": "HS256"}, claims, OctKey.import_key(SECRET * 4)),
        partial(unsigned, {"alg": "none"}),
        partial(unsigned, {"alg": ["ES256"], "kid": {}}),
        partial(unsigned, ["alg"]),
        lambda _: "not a token",
    ]:
        assert "ID token" in org.refused(400, org.visit(person("it"), sign=sign))["error"]


def test_a_token_for_another_purpose_or_time_is_refused(world, org):
    now = int(world.clock.seconds())
    wrong = [{"aud": "other"}, {"aud": "other", "azp": CLIENT}, {"aud": [CLIENT, "a"], "azp": "a"}]
    wrong += [{"iss": "https://other.example"}, {"nonce": "other"}, {"exp": now - 200}]
    wrong += [{"exp": "soon"}, {"nbf": now + 3600}, {"at_hash": "other"}, {"at_hash": 1}]
    wrong += [{name: None} for name in ("aud", "iss", "nonce", "exp", "sub")]
    for claims in wrong:
        assert "ID token" in org.refused(400, org.visit(person("it", **claims)))["error"], claims
    org.sign_in(person("it", aud=[CLIENT, "other"], azp=CLIENT))


def test_userinfo_gives_what_the_token_leaves_out(org):
    claims = person("it")
    small = {"sub": claims["sub"]}
    assert "someone else" in org.refused(400, org.visit(small, userinfo=person("it")))["error"]
    assert "no email" in org.refused(400, org.visit(small))["error"]
    me = org.finish(org.visit(small, userinfo=claims)).get(ME)
    assert (me["email"], me["role"]) == (claims["email"], "admin")


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
@pytest.mark.parametrize("secret", ["a+b%41/c=:€", None])
def test_any_secret_reaches_the_provider_intact(org, method, secret):
    org.provider.discovery["token_endpoint_auth_methods_supported"] = [method]
    org.provider.secret = secret
    assert "invalid_client" in org.refused(400, org.visit(person("it")))["error"]
    org.set_up()
    assert org.sign_in(person("it")).get(ME)["org_id"] == org.id


def test_only_closes_the_other_ways_in(world, guest, org):
    member, invited = join(world, org.api, "viewer"), f"{fresh()}@example.com"
    (device := Authenticator()).add(member.account)
    token = org.api.post("/api/org/invitations", {"email": invited})["token"]
    assert org.api.refused(409, "PUT", SSO, org.form(only=True))["code"] == "last_admin"
    verify(world, admin := org.sign_in(person("it")))
    admin.put(SSO, org.form(only=True))

    member.account.refused(401, "GET", ME)
    for path, body in [
        (LOGIN, credentials(member) | device.proof(guest)),
        (PASSKEY_LOGIN, device.proof(guest)),
        (
            "/api/auth/register",
            {"email": invited, "name": "N", "password": PASSWORD, "invitation": token},
        ),
    ]:
        assert guest.refused(403, "POST", path, body)["code"] == "sso_required"
    assert admin.get(SSO) == org.api.get(SSO)
    claims = person("staff", email=member.email)
    assert org.sign_in(claims, password=PASSWORD, **device.proof(guest)).get(ME)["id"] == member.id


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_an_operator_opens_the_way_back(world, guest, org, method):
    member, admin = join(world, org.api, "viewer"), org.sign_in(person("it"))
    verify(world, admin)
    org.set_up(only=True)
    guest.refused(403, "POST", LOGIN, credentials(member))
    assert admin.refused(409, "DELETE", SSO)["code"] == "last_admin"
    org.provider.discovery["issuer"] = "https://broken.example"
    world.account.envelope(method, SSO, org.form() if method == "PUT" else None, org_id=org.id)
    assert guest.post(LOGIN, credentials(member))["user"]["id"] == member.id
    assert admin.status("GET", ME) == (200 if method == "PUT" else 401)


def test_another_issuer_unlinks_and_needs_its_own_secret(world, org):
    join(world, org.api, "admin")
    session, form = org.sign_in(claims := person("staff")), org.form()
    del form["clientSecret"]
    assert org.api.put(SSO, form)["linkedMembers"] == 1
    org.sign_in(claims)
    with providing(world.clock) as org.provider:
        error = org.api.refused(400, "PUT", SSO, form | {"issuer": org.provider.url})
        assert "clientSecret" in error["error"]
        assert org.set_up()["linkedMembers"] == 0
        session.refused(401, "GET", ME)
        assert org.refused(401, org.visit(claims))["code"] == "password_required"


def test_required_two_factor_takes_the_providers_word_or_a_local_factor(world, guest, org):
    admin = org.sign_in(person("it", amr=["mfa"]))
    Authenticator().add(admin)
    admin.patch("/api/org", {"requireTwoFactor": True})
    for amr, needs in [(["mfa"], False), (["pwd", "otp"], False), (["otp"], True), (None, True)]:
        assert org.sign_in(person("it", amr=amr)).status("GET", SSO) == (403 if needs else 200)

    (device := Authenticator()).add(org.sign_in(claims := person("it")))
    body = org.visit(claims)
    assert org.refused(401, body)["code"] == "totp_required"
    org.finish(body, **device.proof(guest)).get(SSO)
    org.set_up(trustTwoFactor=True)
    for each in (claims, person("it")):
        org.sign_in(each).get(SSO)


def test_the_secret_is_never_readable_and_survives_a_rotation(make_world, command):
    old, new = "o" * 32, "n" * 32
    world = make_world("account", secret_key=old, **SETTINGS)
    with providing(world.clock) as provider:
        org = new_org(world, provider)
        shown = org.api.with_headers(Idempotency_Key="once").put(SSO, org.form())
        tables = world.sql(
            "account", "SELECT tablename FROM pg_tables WHERE schemaname = 'account'"
        )
        every = " UNION ALL ".join(f'SELECT t::text FROM "{table}" t' for (table,) in tables)
        stored = str(world.sql("account", every))
        assert provider.url in stored
        for form in (SECRET, SECRET.encode().hex()):
            assert form not in f"{stored} {shown} {org.api.get(SSO)}"

        command(world, "rotate-secrets", secret_key=new, old_secret_keys=old)
        world.stop()
        org.api = world.start("account", secret_key=new).using(org.api.token)
        assert org.sign_in(person("it")).get(ME)["org_id"] == org.id


def test_an_untrusted_organisation_reaches_no_private_address(world, guest, provider, user):
    verify(world, user.account)
    assert "private range" in user.account.refused(400, "PUT", SSO, provider.form())["error"]
    assert provider.requests == 0
    guest.refused(404, "POST", START, {"org_id": user.org_id})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"sso_private_ranges": ""}, "private range"), ({"airgap": "true"}, "AIRGAP")],
    ids=["private", "airgap"],
)
def test_the_operators_limits_hold_at_set_up_and_at_sign_in(world, org, settings, cause):
    org.api, before = world.start("account", **settings).using(org.api.token), org.provider.requests
    try:
        assert cause in org.api.refused(400, "PUT", SSO, org.form())["error"]
        assert cause in org.refused(400, org.visit(person("it")))["error"]
        assert org.provider.requests == before
    finally:
        world.workers["account"].pop().stop()


def test_a_member_without_a_password_does_not_move_and_so_strand_herself(world, org):
    session, other = org.sign_in(claims := person("staff")), new_org(world, org.provider)
    token = other.api.post("/api/org/invitations", {"email": claims["email"]})["token"]
    refusal = session.refused(409, "POST", "/api/auth/accept-invitation", {"token": token})
    assert refusal["code"] == "password_required"


@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.parametrize("onward", ["moves", "becomes an operator"])
def test_nothing_that_a_provider_planted_reaches_further(world, guest, org, onward, removed):
    join(world, org.api, "admin")
    member = join(world, org.api, "viewer")
    session = org.sign_in(claims := person("staff", email=member.email), password=PASSWORD)
    (device := Authenticator()).add(session)
    planted = guest.using(guest.post(PASSKEY_LOGIN, device.proof(guest))["token"])
    if removed:
        org.api.delete(SSO)
    if onward == "moves":
        token = world.account.post("/api/org/invitations", {"email": member.email})["token"]
        move = member.account.post("/api/auth/accept-invitation", {"token": token})
        assert move["signedIn"] is False
    else:
        world.account.patch(f"/api/org/members/{member.id}", {"role": "operator"})

    for each in (session, planted):
        each.refused(401, "GET", ME)
    guest.refused(401, "POST", PASSKEY_LOGIN, device.proof(guest))
    assert guest.post(LOGIN, credentials(member))["user"]["usesSso"] is False
    if not removed:
        org.refused(409 if onward == "moves" else 403, org.visit(claims), password=PASSWORD)


def test_a_provider_cannot_keep_an_address_from_its_owner(world, guest, org):
    squatter = org.sign_in(claims := person("staff", email_verified=True))
    (device := Authenticator()).add(squatter)
    owner = SimpleNamespace(email=claims["email"])
    guest.post(RESET, {"token": reset_token(world, owner), "newPassword": PASSWORD})
    assert guest.post(LOGIN, credentials(owner))["user"]["passkeys"] == 0
    guest.refused(401, "POST", PASSKEY_LOGIN, device.proof(guest))
    assert org.refused(401, org.visit(claims))["code"] == "password_required"


def test_a_factor_added_through_the_provider_frees_no_password_thief(world, guest, org):
    member = join(world, org.api, "viewer")
    org.set_up(trustTwoFactor=True)
    org.api.patch("/api/org", {"requireTwoFactor": True})
    Authenticator().add(org.sign_in(person("staff", email=member.email), password=PASSWORD))
    member.account.refused(401, "GET", ME)
