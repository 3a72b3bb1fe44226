"""What every route does with a request, whatever the service."""

import json
import re
import socket

import pytest

from tests.runtime.probe import probe_service
from tests.support.routes import FOREIGN, routes_of
from tests.support.samples import brute_force, enrol, fresh_ip, report, sign_up, submit, threat
from tests.support.world import SERVICES

PORTAL = "https://portal.example.com"


@pytest.fixture
def api(probe):
    return probe.fleet


def test_an_unknown_route_or_method_is_refused_in_the_envelope(api):
    assert api.refused(404, "GET", "/nowhere")["code"] == "not_found"
    assert api.refused(405, "DELETE", "/echo")["code"] == "method_not_allowed"
    assert {"GET", "HEAD", "POST"} <= set(api.send("DELETE", "/echo").headers["allow"].split(", "))


def test_a_request_that_reaches_no_route_has_an_id_of_its_own(api):
    answers = [api.send("GET", "/nowhere"), api.send("DELETE", "/echo")]
    assert len({answer.headers["x-request-id"] for answer in answers}) == 2


@pytest.mark.parametrize(
    ("method", "path", "status"), [("GET", "/taxii2/other/", 404), ("POST", "/taxii2/", 405)]
)
def test_taxii_refuses_an_unknown_path_or_method_in_its_own_form(world, method, path, status):
    answer = world.intel.send(method, path)
    assert answer.headers["content-type"] == "application/taxii+json;version=2.1"
    assert (answer.status_code, answer.json()["http_status"]) == (status, str(status))


def test_a_bouncer_is_refused_an_unknown_path_in_crowdsecs_form(world):
    answer = world.intel.send("GET", "/v1/alerts")
    assert (answer.status_code, answer.json().keys()) == (404, {"message"})


@pytest.mark.parametrize(
    ("origin", "headers", "field"),
    [
        ("https://other.example.com", "authorization", "Origin:"),
        (PORTAL, "Authorization, X-Other", "Access-Control-Request-Headers:"),
    ],
)
def test_a_preflight_is_refused_in_the_envelope(api, origin, headers, field):
    browser = api.with_headers(origin=origin, access_control_request_headers=headers)
    assert browser.refused(400, "OPTIONS", "/notes")["error"].startswith(field)
    answer = browser.send("OPTIONS", "/notes")
    assert "x-request-id" in answer.headers
    assert "access-control-allow-origin" not in answer.headers


def test_a_crash_gives_the_request_id_and_no_detail(api):
    answer = api.send("POST", "/notes", {"name": "crash"})
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error")
    assert answer.headers["x-request-id"] in answer.json()["error"]
    assert "inner detail" not in answer.text


def test_a_body_may_fill_the_limit_but_not_pass_it(api):
    full = b"{}".ljust(2**20)
    assert api.post("/echo", full)["count"] == 7
    assert "1048576" in api.refused(413, "POST", "/echo", full + b" ")["error"]
    assert api.client.post("/echo", content=iter([full, b" "])).status_code == 413


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"name": ', "not valid JSON"),
        (b'{"name": "\xff"}', "not valid JSON"),
        (b"[]", "must be a JSON object"),
        (b'{"ignored":' + b"[" * 5000 + b"]" * 5000 + b"}", "nested too deeply"),
        (b'{"share": NaN}', "NaN"),
        (b'{"details": {"a": 1e999}}', "not a finite number"),
        (b'{"count": ' + b"9" * 30 + b"}", "count: "),
        (b'{"count": ' + b"9" * 5000 + b"}", "too long"),
        (b'{"count": "1"}', "count: expected a whole number"),
        (b'{"count": 1.5}', "count: expected a whole number"),
        (b'{"count": true}', "count: expected a whole number"),
        (b'{"severity": "dire"}', 'severity: "dire" is not one of'),
        (b'{"items": [{"name": "a"}, {}]}', "items[1].name: is required"),
        (b'{"items": [{"name": null}]}', "items[0].name: expected text"),
        (b'{"name": "a\\n"}', "name: must not"),
        (b'{"name": "a\\u0000"}', "name: must not"),
        (b'{"name": "a\\ud800"}', "name: must not"),
        (b'{"at": "yesterday"}', "at: expected an ISO 8601"),
        (b'{"at": 1700000000}', "at: expected an ISO 8601"),
        (b'{"at": "0001-01-01T00:00:00+02:00"}', "at: expected an ISO 8601"),
    ],
    ids=lambda value: repr(value)[:32],
)
def test_a_bad_body_is_refused_with_its_field_and_cause(api, body, words):
    assert words in api.refused(400, "POST", "/echo", body)["error"]


@pytest.mark.parametrize(
    "query", ["share=nan", "share=inf", f"count={'9' * 30}", "count=x", "name=a%00", "at=soon"]
)
def test_a_bad_query_is_refused_with_its_field(api, query):
    error = api.refused(400, "GET", f"/echo?{query}")
    assert error["error"].startswith(query.split("=")[0] + ": ")
    assert error["code"] == "invalid_request"


@pytest.mark.parametrize(
    ("body", "field", "value"),
    [
        (b'\xef\xbb\xbf{"count": 1}', "count", 1),
        (b'{"count": 1, "unknown": [1]}', "count", 1),
        (b'{"count": null}', "count", 7),
        (b"", "count", 7),
        (b'{"count": 1.0}', "count", 1),
        (b'{"severity": "HiGh"}', "severity", "high"),
        (b'{"order": "LASTSEEN"}', "order", "lastSeen"),
        (b'{"details": {"k\\u0000": ["\\ud800"]}}', "details", {"k\ufffd": ["\ufffd"]}),
        (b'{"details": {"k": "\xed\xa0\x80"}}', "details", {"k": "\ufffd"}),
        (b'{"details": {"k": "\\\\u0000\\ud83d\\ude00"}}', "details", {"k": "\\u0000\U0001f600"}),
        (b'{"said": "a\\u0000"}', "said", "a\ufffd"),
    ],
)
def test_a_harmless_slip_in_a_body_is_forgiven(api, body, field, value):
    assert api.post("/echo", body)[field] == value


def test_json_is_read_under_a_form_content_type(api):
    form = api.with_headers(content_type="application/x-www-form-urlencoded")
    assert form.post("/echo", b'{"count": 1}')["count"] == 1


def test_a_query_forgives_empty_values_underscored_names_and_case(api):
    read = api.get("/echo?count=&_=1&_t=2&severity=HIGH&order=lastSeen")
    assert (read["count"], read["severity"], read["order"]) == (7, "high", "lastSeen")


@pytest.mark.parametrize(
    ("path", "ending"),
    [
        ("/echo?severty=high", "Did you mean severity?"),
        ("/echo?count=1&ORDER=", "Did you mean order?"),
        ("/echo?%00%ff", "severity, share"),
        ("/address?key=1", "which takes none"),
    ],
)
def test_an_unknown_parameter_is_refused_with_the_nearest_name(api, path, ending):
    assert api.refused(400, "GET", path)["error"].endswith(ending)


def test_every_route_refuses_an_unknown_parameter_but_probes_and_foreign_ones(world):
    session = sign_up(world).token
    for name in SERVICES:
        for route in routes_of(name):
            caller = getattr(world, name).using(session if route.needs_session else world.token)
            path = re.sub(r"\{.*?\}", "x", route.path)
            answer = caller.send(route.method, path, categry="c2")
            refused = answer.status_code == 400 and "categry: is not a parameter" in answer.text
            lenient = path.startswith(FOREIGN) or path in ("/health", "/ready")
            assert refused != lenient, (path, answer.text)


@pytest.mark.parametrize(
    ("given", "served"),
    [
        ("2026-03-07", "2026-03-07T00:00:00.000Z"),
        ("2026-03-07T12:00:00", "2026-03-07T12:00:00.000Z"),
        ("2026-03-07T12:00:00+02:00", "2026-03-07T10:00:00.000Z"),
        ("20260307T120000Z", "2026-03-07T12:00:00.000Z"),
        ("2026-03-07T12:00:00.123999999Z", "2026-03-07T12:00:00.123Z"),
    ],
)
def test_any_form_of_time_is_read_and_one_is_served(api, given, served):
    assert api.post("/echo", {"at": given})["at"] == served
    assert api.get(f"/echo?at={given}")["at"] == served


def test_a_future_time_becomes_the_time_of_receipt(world):
    value, before = fresh_ip(), str(world.clock.now())
    submit(world.intel, threat(value, timestamp="2999-01-01"))
    assert before <= world.intel.lookup(value)["lastSeen"] <= str(world.clock.now())


def test_awkward_free_form_data_survives_the_database(world):
    value, metadata = fresh_ip(), {"text": "a\0\ud800", "number": 10**30}
    world.intel.post("/api/threats", json.dumps({"threats": [threat(value, metadata=metadata)]}))
    stored = world.intel.lookup(value)["metadata"]
    assert (stored["text"], stored["number"]) == ("a\ufffd\ufffd", 10**30)
    event = brute_force(value, details={"sourceIp": value, "log": "\0" * 100_000})
    assert report(enrol(world.fleet), event)["received"] == 1


def test_a_free_form_object_is_held_to_the_callers_limit(api):
    body = {"details": {"text": "x" * 3000}}
    api.post("/echo", body)
    assert "2048 bytes" in api.using(None).refused(400, "POST", "/echo", body)["error"]
    deep = json.loads('{"a":' * 32 + "1" + "}" * 32)
    api.post("/echo", {"details": deep})
    assert "32 levels" in api.refused(400, "POST", "/echo", {"details": {"a": deep}})["error"]


def test_head_gives_the_headers_of_get_and_no_body(api):
    plain = api.with_headers(accept_encoding="identity")
    head, get = plain.send("HEAD", "/document"), plain.send("GET", "/document")
    assert (head.status_code, head.content) == (200, b"")
    assert int(head.headers["content-length"]) == len(get.content) == 500_000
    assert api.with_headers(if_none_match=head.headers["etag"]).status("GET", "/document") == 304


def test_only_a_listed_origin_may_read_answers_and_errors(api):
    for path in ["/echo", "/echo?count=x", "/nowhere"]:
        for origin in [PORTAL, "https://portal-example.com", f"{PORTAL}.example.org"]:
            headers = api.with_headers(origin=origin).send("GET", path).headers
            expected = PORTAL if origin == PORTAL else None
            assert headers.get("access-control-allow-origin") == expected


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "DELETE", "TRACE"])
@pytest.mark.parametrize("path", ["/echo?count=3", "/echo/", "/nowhere", "/notes", "/document"])
def test_a_request_is_answered_alike_whichever_way_it_is_dispatched(api, method, path):
    def answer(**headers):
        got = api.with_headers(**headers).send(method, path)
        return got.status_code, *map(got.headers.get, ("content-type", "allow")), got.content

    assert answer() == answer(host="[::1]:80") == answer(host="a_b")
    if method != "OPTIONS":  # which an origin makes a preflight
        assert answer() == answer(origin=PORTAL)


def test_a_malformed_host_is_refused(api):
    assert "host" in api.with_headers(host="a b/c").refused(400, "GET", "/echo")["error"]


def test_of_two_hosts_the_first_is_checked(api):
    url = api.client.base_url
    with socket.create_connection((url.host, url.port), 20) as connection:
        connection.sendall(b"GET /echo HTTP/1.1\r\nHost: a b\r\nHost: a\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_cors_keeps_an_answer_varying_by_its_encoding(api):
    vary = api.with_headers(origin=PORTAL).send("GET", "/document").headers["vary"]
    assert {"origin", "accept-encoding"} <= set(vary.lower().replace(",", " ").split())


def test_a_preflight_needs_no_credential(api):
    answer = (
        api.using(None)
        .with_headers(
            origin=PORTAL,
            access_control_request_method="POST",
            access_control_request_headers="authorization, idempotency-key",
        )
        .send("OPTIONS", "/notes")
    )
    assert answer.is_success
    assert answer.headers["access-control-allow-origin"] == PORTAL
    assert "idempotency-key" in answer.headers["access-control-allow-headers"].lower()


@pytest.mark.parametrize(
    ("forwarded", "address"),
    [
        ("192.0.2.1", "192.0.2.1"),
        ("192.0.2.9, 192.0.2.1", "192.0.2.1"),
        ("192.0.2.1, 127.0.0.1", "192.0.2.1"),
        ("::ffff:192.0.2.1", "192.0.2.1"),
        ("192.0.2.1, nonsense", "127.0.0.1"),
        ("fe80::1%zone", "127.0.0.1"),
    ],
)
def test_a_trusted_proxy_vouches_for_one_address(api, forwarded, address):
    assert api.with_headers(x_forwarded_for=forwarded).get("/address") == address


def test_nobody_else_can_name_an_address(probe):
    api = probe.start("fleet", probe_service(), trusted_proxies="192.0.2.0/24")
    assert api.with_headers(x_forwarded_for="192.0.2.1").get("/address") == "127.0.0.1"


def test_a_parameter_may_be_repeated_only_with_one_value_or_as_a_list(world):
    for method, path, name in [
        ("GET", "/api/feeds/ip-blocklist?category=c2&category=phishing", "category"),
        ("POST", "/api/import?tlp=red&tlp=clear", "tlp"),
    ]:
        error = world.intel.refused(400, method, path)["error"]
        assert error == f"{name}: is given more than once, with different values"
    assert world.intel.status("GET", "/api/iocs?type=ip&type=&type=ip&_=1&_=2") == 200
    assert world.fleet.status("GET", "/api/agents?tag=a&tag=b") == 200
    assert world.intel.status("GET", "/taxii2/?a=1&a=2") == 200


@pytest.mark.parametrize("query", ["{}", "key%3D{}", "type={}"])
def test_an_error_does_not_repeat_a_key_from_the_address(world, query):
    key = world.account.post("/api/keys", {"name": "firewall", "role": "feed"})["key"]
    error = world.intel.refused(400, "GET", "/api/iocs?" + query.format(key))["error"]
    assert "[hidden]" in error
    assert key[:12] not in error
