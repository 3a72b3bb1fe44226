import socket
from contextlib import closing

import pytest

from tests.client.relay import relay
from vedette_client import ApiError, Vedette
from vedette_schema.account import NewKey
from vedette_schema.fleet import AgentEvent, Heartbeat, Registration
from vedette_schema.intel import Threat

PASSWORD = "correct horse battery staple"


def threat(value, type="ip"):
    return Threat(type=type, value=value, source="test", severity="critical", confidence=1)


def failure(call, *arguments):
    with pytest.raises(ApiError) as raised:
        call(*arguments)
    return raised.value


def new_agent(vedette, hostname):
    return vedette.fleet.register(Registration(hostname=hostname, os="linux", version="1.0"))


def report(vedette, agent, count):
    events = [AgentEvent(type="port_scan", severity="low", details={})] * count
    return vedette.fleet.send_events(agent.id, events)


def reports_of(agent, stream):
    for event in stream:
        if event.name == "threats_reported" and event.read(dict)["agentId"] == agent.id:
            yield event


def test_a_submitted_threat_is_found_and_listed(vedette):
    submitted = vedette.intel.submit([threat("203.0.113.1")])

    found = vedette.intel.lookup("203.0.113[.]1")

    assert (found.id, found.listed) == (submitted.ioc_ids[0], True)
    assert "203.0.113.1" in vedette.intel.blocklist()
    assert "203.0.113.1" not in vedette.intel.blocklist(category="c2")


def test_a_url_survives_the_journey_in_a_path(vedette):
    url = "http://client.example.com/a%2Fb//c?d=e&f=%25"
    submitted = vedette.intel.submit([threat(url, "url")])

    assert vedette.intel.lookup(url).id == submitted.ioc_ids[0]


@pytest.mark.parametrize("value", ["", "..", "../audit-log", "not an indicator"])
def test_text_that_is_no_indicator_is_refused_and_reaches_no_other_route(vedette, value):
    assert failure(vedette.intel.lookup, value).status == 400


def test_a_refusal_carries_status_code_and_message(vedette):
    error = failure(vedette.intel.submit, [threat("1.2.3")])

    assert (error.status, error.code) == (400, "invalid_request")
    assert "threats[0].value" in error.message


def test_a_submission_whose_answer_was_lost_is_counted_once(stack, connect, vedette):
    with relay(stack.url("intel"), break_at=b"HTTP/1.1 201") as url:
        submitted = connect(intel_url=url).intel.submit([threat("203.0.113.2")])

    assert submitted.new == 1
    assert vedette.intel.lookup("203.0.113.2").sightings == 1


def test_a_key_whose_answer_was_lost_is_not_made_again(stack, connect, vedette):
    with relay(stack.url("account"), break_at=b"HTTP/1.1 201") as url:
        error = failure(connect(account_url=url).account.create_key, NewKey("lost", "feed"))

    assert error.code == "unreachable"
    assert [key.name for key in vedette.account.list_keys()].count("lost") == 1


def test_loopback_is_reached_directly_despite_a_proxy_setting(monkeypatch, connect):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)

        assert connect().intel.lookup("203.0.113.3").status == "unknown"


def test_a_service_that_is_down_is_named():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with Vedette(intel_url=url, attempts=2) as vedette:
            error = failure(vedette.intel.lookup, "203.0.113.3")

    assert (error.status, error.code) == (None, "unreachable")
    assert url in error.message


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"intel_url": "localhost:4000"},
        {"intel_url": "http://127.0.0.1:port"},
        {"intel_url": "http://127.0.0.1", "token": "secret\nmore"},
        {"intel_url": "https://127.0.0.1", "ca_file": "missing.pem"},
    ],
)
def test_a_wrong_setting_is_refused_before_any_request(settings):
    error = failure(lambda: Vedette(**settings).intel)

    assert error.code == "not_configured"
    assert "secret" not in error.message


def test_an_agent_registers_and_reports_with_its_own_key(connect, vedette):
    agent = new_agent(vedette, "web-1")
    own = connect(token=agent.agent_key)

    assert own.fleet.heartbeat(agent.id).status == "online"
    assert own.fleet.heartbeat(agent.id, Heartbeat(cpu=12.5)).id == agent.id
    assert report(own, agent, 2).received == 2


def test_the_stream_replays_what_follows_a_given_event(vedette):
    agent = new_agent(vedette, "web-2")
    with closing(vedette.fleet.stream()) as stream:
        assert next(stream).name == "connected"
        report(vedette, agent, 1)
        seen = next(reports_of(agent, stream))
    report(vedette, agent, 2)

    with closing(vedette.fleet.stream(seen.id)) as stream:
        assert next(reports_of(agent, stream)).read(dict)["count"] == 2


def test_a_broken_stream_resumes_without_loss_or_repeats(stack, connect, vedette):
    agent = new_agent(vedette, "web-3")
    counts = []
    with (
        relay(stack.url("fleet"), break_at=b'"count":2') as url,
        closing(connect(fleet_url=url).fleet.stream()) as stream,
    ):
        next(stream)
        for count in (1, 2, 3):
            report(vedette, agent, count)
            counts.append(next(reports_of(agent, stream)).read(dict)["count"])

    assert counts == [1, 2, 3]


def test_a_stream_that_breaks_before_its_first_event_loses_nothing(stack, connect, vedette):
    agent = new_agent(vedette, "web-4")
    with (
        relay(stack.url("fleet"), break_at=b'"count":7') as url,
        closing(connect(fleet_url=url).fleet.stream()) as stream,
    ):
        next(stream)
        report(vedette, agent, 7)
        assert next(stream).name == "connected"
        report(vedette, agent, 1)

        assert next(reports_of(agent, stream)).read(dict)["count"] == 7


def test_the_stream_ends_with_an_error_when_its_key_is_revoked(connect, vedette):
    key = vedette.account.create_key(NewKey("watcher", "viewer"))
    stream = connect(token=key.key).fleet.stream()
    next(stream)

    vedette.account.revoke_key(key.id)

    assert failure(list, stream).status == 401
    assert key.id not in [key.id for key in vedette.account.list_keys()]


def test_a_session_lasts_from_login_to_logout(connect, stack):
    with stack.client("account") as operator:
        invited = operator.post(
            "/api/org/invitations", json={"email": "ann@example.com", "role": "viewer"}
        )
    anonymous = connect(token=None).account
    user = anonymous.register(
        "ann@example.com", "Ann", PASSWORD, invited.json()["data"]["token"]
    ).user
    account = connect(token=anonymous.login("ann@example.com", PASSWORD).token).account

    assert account.me().id == user.id
    account.logout()
    assert failure(account.me).status == 401


def test_a_broken_stream_ends_quietly_once_its_client_is_closed(connect):
    client = connect()
    stream = client.fleet.stream()
    next(stream)

    client.close()

    assert [event for event in stream if event.name == "connected"] == []
