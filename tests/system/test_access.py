"""Every route of every service, with every role and a second organisation.

The routes come from the apps' own tables, so a new one fails here until it is given a line below.
"""

import re
from types import SimpleNamespace

import pytest

from tests.support.authenticator import PORTAL, Authenticator
from tests.support.people import join
from tests.support.routes import routes_of
from tests.support.samples import act, brute_force, enrol, fresh, fresh_ip, report, sign_up, trap
from tests.support.world import SERVICES, new_world

OPERATOR = {"operator"}
ADMIN = OPERATOR | {"admin"}
ANALYST = ADMIN | {"analyst"}
VIEWER = ANALYST | {"viewer"}
REPORTER = ANALYST | {"reporter"}
FEED = VIEWER | REPORTER | {"feed"}
ENROLLER = ADMIN | {"gateway", "enroller"}
AGENT = ADMIN | {"gateway", "agent"}
ANYONE = FEED | ENROLLER | AGENT | {"nobody"}
SESSION = set()  # no key of any role

TAXII = "/taxii2/vedette/collections"
MISP = "/attributes/restSearch"
COMMON = [
    (ANYONE, "GET /health, GET /ready"),
    (ADMIN, "GET /api/audit-log"),
    (VIEWER, "GET /api/sla"),
    (OPERATOR, "GET /metrics"),
]
WHO_MAY = {
    "account": [
        (ANYONE, "POST /api/auth/register, POST /api/auth/login"),
        (ANYONE, "POST /api/auth/forgot-password, POST /api/auth/reset-password"),
        (ANYONE, "POST /api/auth/reset-password/preview, POST /api/auth/invitation/preview"),
        (ANYONE, "POST /api/auth/passkey-login, POST /api/auth/passkey-login/options"),
        (ANYONE, "POST /api/auth/sso/start, POST /api/auth/sso/finish"),
        (SESSION, "POST /api/auth/reauthenticate, POST /api/auth/accept-invitation"),
        (SESSION, "POST /api/auth/verify-email, POST /api/auth/verify-email/resend"),
        (SESSION, "GET /api/auth/passkeys, POST /api/auth/passkeys"),
        (SESSION, "POST /api/auth/passkeys/options, DELETE /api/auth/passkeys/{id}"),
        (ADMIN, "GET /api/org/sso, PUT /api/org/sso, DELETE /api/org/sso"),
        (ADMIN, "POST /api/org/members/{id}/recovery"),
        (OPERATOR, "POST /api/org/members/{id}/verify"),
        (SESSION, "POST /api/auth/logout, GET /api/auth/me, DELETE /api/auth/me"),
        (
            SESSION,
            "GET /api/auth/sessions, DELETE /api/auth/sessions, DELETE /api/auth/sessions/{id}",
        ),
        (
            SESSION,
            "POST /api/auth/totp/setup, POST /api/auth/totp/verify, POST /api/auth/totp/disable",
        ),
        (SESSION, "POST /api/auth/totp/backup-codes, POST /api/auth/change-password"),
        (
            ADMIN,
            "POST /api/keys, GET /api/keys, DELETE /api/keys/{id}, GET /api/org, PATCH /api/org",
        ),
        (ADMIN, "GET /api/org/members, PATCH /api/org/members/{id}, DELETE /api/org/members/{id}"),
        (ADMIN, "DELETE /api/org/members/{id}/sessions, DELETE /api/org/invitations/{id}"),
        (ADMIN, "POST /api/org/invitations, GET /api/org/invitations"),
        (OPERATOR, "GET /api/orgs, POST /api/orgs, GET /api/orgs/{id}, PATCH /api/orgs/{id}"),
    ],
    "intel": [
        (set(), "POST /api/community/keys"),  # the community tier is off here
        (FEED, "GET /api/iocs/{value}, POST /api/iocs/lookup"),
        (FEED, "GET /api/feeds/ip-blocklist, GET /api/feeds/domain-blocklist"),
        (FEED, "GET /api/feeds/hash-blocklist, GET /api/feeds/url-blocklist"),
        (FEED, "GET /api/feeds/exceptions, POST /api/iocs/extract"),
        (FEED, "GET /api/feeds/iocs, GET /api/feeds/agent-update"),
        (FEED, "GET /v1/decisions, GET /v1/decisions/stream, POST /v1/usage-metrics"),
        (FEED, f"GET {MISP}, POST {MISP}, GET {MISP}/{{named}}, POST {MISP}/{{named}}"),
        (FEED, "GET /attributes/describeTypes, GET /users/view/me"),
        (FEED, "GET /servers/getVersion, GET /servers/getPyMISPVersion"),
        (FEED, f"GET /taxii2/, GET /taxii2/vedette/, GET {TAXII}/, GET {TAXII}/{{collection}}/"),
        (FEED, f"GET {TAXII}/{{collection}}/manifest/, GET {TAXII}/{{collection}}/objects/"),
        (FEED, f"GET {TAXII}/{{collection}}/objects/{{id}}/"),
        (FEED, f"GET {TAXII}/{{collection}}/objects/{{id}}/versions/"),
        (
            REPORTER,
            "POST /api/threats, POST /api/trap-intel, POST /api/sightings, POST /api/import",
        ),
        (REPORTER, "GET /api/imports, GET /api/imports/{id}, DELETE /api/imports/{id}"),
        (VIEWER, "GET /api/iocs/export"),
        (VIEWER, "GET /api/iocs, GET /api/sightings, GET /api/stats, GET /api/query/timeseries"),
        (VIEWER, "GET /api/query/geo, GET /api/query/trends, GET /api/query/mitre-heatmap"),
        (VIEWER, "GET /api/campaigns, GET /api/campaigns/stats, GET /api/campaigns/{id}"),
        (VIEWER, "GET /api/rules, GET /api/rules/{family}/{id}"),
        (ANALYST, "POST /api/allowlist, GET /api/allowlist, DELETE /api/allowlist/{id}"),
        (VIEWER, "GET /api/annotations"),
        (ANALYST, "POST /api/annotations, DELETE /api/annotations/{id}"),
        (ANALYST, "POST /api/pins, GET /api/pins, DELETE /api/pins/{id}"),
        (ANALYST, "POST /api/retractions, PATCH /api/campaigns/{id}"),
        (OPERATOR, "POST /api/subscriptions, GET /api/subscriptions, GET /api/subscriptions/{id}"),
        (OPERATOR, "POST /api/subscriptions/{id}/refresh, DELETE /api/subscriptions/{id}"),
        (OPERATOR, "PATCH /api/subscriptions/{id}"),
        (OPERATOR, "POST /api/airgap/export, POST /api/airgap/import, GET /api/airgap/status"),
        (OPERATOR, "PUT /api/rules/{family}/{id}, DELETE /api/rules/{family}/{id}"),
    ],
    "fleet": [
        (ENROLLER, "POST /api/agents/register, GET /api/installer, GET /api/installer/wheels"),
        (ADMIN, "POST /api/installers, GET /api/installers, DELETE /api/installers/{id}"),
        (AGENT, "POST /api/agents/{agent_id}/leave, GET /api/agents/{agent_id}/enrolment"),
        (
            VIEWER,
            "GET /api/blocks, GET /api/blocks/{id}, GET /api/allowlist, GET /api/allowlist/{id}",
        ),
        (ANALYST, "POST /api/blocks, DELETE /api/blocks/{id}, POST /api/unblock"),
        (VIEWER, "GET /api/why, GET /api/whoami"),
        (AGENT, "POST /api/agents/{agent_id}/blocks, POST /api/agents/{agent_id}/split"),
        (AGENT | VIEWER, "GET /api/agents/{agent_id}/blocks"),
        (ANALYST, "POST /api/allowlist, DELETE /api/allowlist/{id}"),
        (AGENT, "POST /api/agents/{agent_id}/approvals"),
        (AGENT | VIEWER, "GET /api/approvals/{id}"),
        (VIEWER, "GET /api/approvals, GET /api/exposures"),
        (ANALYST, "POST /api/approvals/{id}"),
        (AGENT, "POST /api/agents/{agent_id}/actions"),
        (VIEWER, "GET /api/actions, GET /api/actions/{id}"),
        (ANALYST, "POST /api/actions/{id}/undo, POST /api/actions/{id}/renew"),
        (AGENT, "POST /api/agents/{agent_id}/heartbeat, POST /api/agents/{agent_id}/events"),
        (AGENT | VIEWER, "GET /api/policy/active, GET /api/policy/agent/{agent_id}"),
        (AGENT | VIEWER, "GET /api/feeds/agent-update, GET /api/events/stream"),
        (VIEWER, "GET /api/agents, GET /api/agents/{agent_id}"),
        (VIEWER, "GET /api/threats, GET /api/threats/summary, GET /api/threats/feed"),
        (VIEWER, "GET /api/policy, GET /api/policy/{id}, GET /api/policy/{id}/rollout"),
        (ADMIN, "PATCH /api/agents/{agent_id}, DELETE /api/agents/{agent_id}"),
        (ADMIN, "POST /api/policy, POST /api/policy/{id}/restore, POST /api/policy/{id}/withdraw"),
        (ADMIN, "PUT /api/policy/agent/{agent_id}/overrides"),
        (ANALYST, "POST /api/policy/preview"),
        (ADMIN, "POST /api/channels, GET /api/channels, DELETE /api/channels/{id}"),
        (ADMIN, "GET /api/channels/{id}/deliveries, POST /api/channels/{id}/test"),
        (ADMIN, "POST /api/evidence, GET /api/evidence"),
        (ADMIN, "GET /api/evidence/{id}, GET /api/evidence/{id}/html"),
        (VIEWER, "GET /api/evidence/keys"),
        (OPERATOR, "POST /api/evidence/keys, DELETE /api/orgs/{org_id}/data"),
    ],
}
ROUTES = [
    pytest.param(name, route, id=f"{name} {route.method} {route.path}")
    for name in SERVICES
    for route in routes_of(name)
]
# Good enough for every route that acts on an object, so that a refusal is about whose it is.
ANY_BODY = {"role": "viewer", "tags": [], "rules": [], "events": [brute_force("203.0.113.9")]}
ANY_BODY |= {"action": "kill_process", "approve": True, "blocks": []}
ANY_BODY |= {"actions": [], "duration": "1h"}
ANY_BODY |= {"hostname": "copy", "os": "linux", "version": "1"}
ANY_BODY |= {"issuer": "no address", "clientId": "any"}
PRIVATE = "private-to-the-first"


@pytest.fixture(scope="module")
def closed(cluster, tmp_path_factory):
    settings = {"community": "off", "portal_url": PORTAL}
    with new_world(cluster, tmp_path_factory.mktemp("access"), **settings) as world:
        yield world


@pytest.fixture(scope="module")
def tokens(closed):
    org = fresh("org")
    keys = {role: closed.key(role, org_id=org) for role in ANYONE - {"nobody", "agent"}}
    return keys | {"nobody": None, "agent": enrol(closed.fleet, org_id=org).agentKey}


@pytest.fixture(scope="module")
def first(closed):
    """A trusted organisation with one of everything, each marked."""
    org = f"{PRIVATE}-org"
    key = closed.account.post("/api/keys", {"name": PRIVATE, "role": "admin", "org_id": org})
    account, intel, fleet = (getattr(closed, name).using(key["key"]) for name in SERVICES)
    member, agent, value = (
        join(closed, account, "viewer"),
        enrol(fleet, hostname=PRIVATE),
        fresh_ip(),
    )
    report(agent, brute_force(value, details={"sourceIp": value, "note": PRIVATE}))
    act(agent, reason=PRIVATE)
    intel.post("/api/trap-intel", trap(f"echo {PRIVATE}", attacker=value, trapId=PRIVATE))
    # The reason becomes the shared indicator's whitelistReason. Who made the entry is private.
    override = {"value": fresh_ip(), "reason": "shown to every trusted reader"}
    channel = {"name": PRIVATE, "url": "http://localhost"}  # subscribed to nothing
    ever = {"from": "2020-01-01", "to": "2999-01-01"}
    ids = {
        "/api/keys": key["id"],
        "/api/org/members": member.id,
        "/api/auth/sessions": member.account.get("/api/auth/sessions")[0]["id"],
        "/api/auth/passkeys": Authenticator().add(member.account)["id"],
        "/api/org/invitations": account.post(
            "/api/org/invitations", {"email": f"{PRIVATE}@a.test"}
        )["id"],
        "/api/orgs": org,
        "/api/subscriptions": "for operators alone",
        "/api/allowlist": intel.post("/api/allowlist", override)["id"],
        "/api/imports": intel.post("/api/import", fresh_ip(), name=PRIVATE)["id"],
        "/api/annotations": intel.post("/api/annotations", {"value": value, "note": PRIVATE})[0][
            "id"
        ],
        "/api/pins": intel.post("/api/pins", override)["id"],
        "/api/policy": fleet.post("/api/policy", {"name": PRIVATE, "rules": []})["id"],
        "/api/channels": fleet.post("/api/channels", channel)["id"],
        "/api/agents": agent.id,
        "/api/installers": fleet.post("/api/installers", {"url": "https://a.test"})["id"],
        "/api/blocks": fleet.post("/api/blocks", {"value": fresh_ip(), "reason": PRIVATE})["id"],
        "fleet /api/allowlist": fleet.post("/api/allowlist", override | {"reason": PRIVATE})["id"],
        "/api/approvals": agent.api.post(f"{agent.path}/approvals", {"action": PRIVATE})["id"],
        "/api/actions": fleet.get("/api/actions")[0]["id"],
        "/api/policy/agent": agent.id,
        "/api/evidence": fleet.post("/api/evidence", ever)["id"],
    }
    closed.settle()
    return SimpleNamespace(org=org, ids=ids, value=value, agent=agent, fleet=fleet, member=member)


@pytest.fixture(scope="module")
def second(closed):
    """Another trusted organisation's admin, gateway and agent."""
    org = fresh("org")
    admin = join(closed, closed.account.using(closed.key("admin", org_id=org)), "admin")
    agent = enrol(closed.fleet, org_id=org)
    return [admin.token, closed.key("gateway", org_id=org), agent.agentKey]


def send(api, route, path, body=None, **query):
    method = "HEAD" if route.produces == "text/event-stream" else route.method
    return api.send(method, path, None if route.method == "GET" else body, **query)


def allowed(name, route):
    table = {each: roles for roles, lines in COMMON + WHO_MAY[name] for each in lines.split(", ")}
    key = f"{route.method} {route.path}"
    assert key in table, "say who may call it, in WHO_MAY"
    return table[key]


@pytest.mark.parametrize(("name", "route"), ROUTES)
def test_each_route_admits_exactly_its_roles(closed, tokens, name, route):
    api, path = getattr(closed, name), re.sub(r"\{\w+\}", "unknown", route.path)
    statuses = {
        role: send(api.using(token), route, path).status_code for role, token in tokens.items()
    }
    # An agent's key is known to fleet alone, and a bad credential is never taken as anonymous.
    expected = allowed(name, route) - (set() if name == "fleet" else {"agent"})
    assert {role for role, status in statuses.items() if status not in (401, 403)} == expected
    assert max(statuses.values()) < 500
    as_crowdsec_or_misp = route.path.startswith(("/v1/", "/attributes/", "/servers/", "/users/"))
    bad_key = 403 if as_crowdsec_or_misp else 401
    assert send(api.using("key_" + "x" * 43), route, path).status_code == bad_key
    if route.needs_session:
        assert send(api.using(sign_up(closed).token), route, path).status_code not in (401, 403)


@pytest.mark.parametrize(("name", "route"), ROUTES)
def test_nothing_crosses_to_another_organisation(closed, first, second, name, route):
    if route.path == "/api/auth/logout":
        second = [sign_up(closed).token]
    collection = route.path.partition("/{")[0]
    is_owned = bool(route.parameters) and collection not in (
        "/api/iocs",
        "/api/campaigns",
        "/api/rules",
        TAXII,
        MISP,
    )
    path = re.sub(
        r"\{\w+\}",
        (first.ids.get(f"{name} {collection}") or first.ids[collection])
        if is_owned
        else first.value,
        route.path,
    )
    takes_org = "org_id" in route.query_names
    probing = {"value": first.value, "explain": "true"}
    query = {key: value for key, value in probing.items() if key in route.query_names}
    for token in second:
        api = getattr(closed, name).using(token)
        answer = send(api, route, path, ANY_BODY, **query)
        assert answer.status_code < 500
        assert answer.status_code in (401, 403, 404) or not is_owned
        assert PRIVATE not in answer.text
        assert first.agent.id not in answer.text
        if takes_org:
            named = send(api, route, path, ANY_BODY, org_id=first.org, **query)
            assert named.status_code in (401, 403)


@pytest.mark.parametrize(
    ("name", "route"), [r for r in ROUTES if "agent_id" in r.values[1].parameters]
)
def test_no_agent_reads_or_writes_a_siblings_data(first, name, route):
    path = route.path.format(agent_id=first.agent.id)
    assert send(enrol(first.fleet).api, route, path, ANY_BODY).status_code == 403


def test_streams_and_replays_stay_within_the_organisation_and_the_agent(closed, first, second):
    sibling, fleet = enrol(first.fleet), closed.fleet
    for token in [*second, sibling.agentKey]:
        with fleet.using(token).stream(last_id=0) as stream:
            report(first.agent, brute_force(fresh_ip()))
            marker = fleet.post("/api/policy", {"name": "for all", "rules": []})
            frames = str(stream.until("policy_created", policyId=marker["id"]))
        assert first.agent.id not in frames
        assert (first.ids["/api/policy"] in frames) == (token == sibling.agentKey)
    for token in (closed.token, first.member.token, first.agent.agentKey):
        with fleet.using(token).stream(last_id=0) as stream:
            assert (
                stream.next("threats_reported", agentId=first.agent.id).data["hostname"] == PRIVATE
            )
