import json
import os
import pty
import shutil
import subprocess

import pytest

from tests.client.relay import relay
from tests.client.tables import table
from tests.support.api import soon
from tests.support.receivers import receiving
from tests.support.samples import fresh, fresh_ip
from tests.support.sources import follow, serving
from tests.support.stack import VEDETTE
from vedette_client import ApiError, Vedette
from vedette_client.overview import gather
from vedette_client.threats import ThreatFilter
from vedette_schema.approvals import ApprovalRequest
from vedette_schema.blocks import NewAllowance
from vedette_schema.fleet import AgentEvent, Heartbeat, HostState, Registration
from vedette_schema.intel import Threat
from vedette_schema.policies import NewPolicy, Rule
from vedette_schema.wire import Timestamp


@pytest.fixture
def enrol(vedette):
    return lambda name=None: vedette.fleet.register(Registration(name or fresh(), "linux", "1"))


def failure(address, user="root", severity="low", at=None):
    details = {"sourceIp": address, "service": "ssh", "user": user}
    return AgentEvent("brute_force", severity, details, at and Timestamp.parse(at))


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_an_agent_is_shown_tagged_and_removed_by_its_hostname(run, enrol, vedette):
    agent = enrol()
    run("agents", "tag", agent.hostname.upper(), "web", "eu")
    assert "has the tag eu," in run("agents", "tag", agent.hostname, "--remove", "web").stdout
    assert table(run("agents", "--tag", "eu"))[agent.hostname]["Last seen"] == "never"
    assert agent.id in run("agents", "show", agent.hostname).stdout
    assert f"Did you mean {agent.hostname}?" in run("agents", "show", agent.hostname[1:]).stderr
    assert run("agents", "remove", "").returncode == 2
    assert run("agents", "remove", agent.hostname).returncode == 0
    assert run("agents", "--tag", "eu").stdout == "No agent matches.\n"
    assert run("agents", "--tag", "eu", "--json").stdout == ""


def test_an_ambiguous_hostname_removes_nothing(run, enrol, vedette):
    twins = {enrol("twin").id, enrol("twin").id}
    refused = run("agents", "remove", "twin")
    assert (refused.returncode, "twin is ambiguous" in refused.stderr) == (1, True)
    assert all(each in refused.stderr for each in twins)
    assert {each.id for each in vedette.agents.all(hostname="twin")} == twins


@pytest.mark.slow
def test_a_person_at_a_terminal_can_say_no(stack, enrol, vedette):
    agent, (keyboard, terminal) = enrol(), pty.openpty()
    os.write(keyboard, b"n\n")
    command = [VEDETTE, "agents", "remove", agent.id]
    done = subprocess.run(command, env=stack.env, stdin=terminal, stderr=terminal)
    asked = os.read(keyboard, 1000).decode()
    os.close(keyboard), os.close(terminal)
    assert (done.returncode, f"Remove {agent.hostname}" in asked) == (1, True)
    assert vedette.agents.get(agent.id).hostname == agent.hostname


def test_threats_are_filtered_and_read_in_local_time(run, enrol, vedette):
    agent, attacker = enrol(), fresh_ip()
    early = failure(attacker, "\x1b[2J\x9b", at="2026-03-07T12:00Z")
    vedette.fleet.send_events(agent.id, [early, failure(attacker, severity="high")])
    host = ("threats", "--agent", agent.hostname)

    (row,) = table(run(*host, "--until", "2026-03-07 14:01", TZ="EET-2")).values()
    assert (row["Time"], row["Address"]) == ("2026-03-07 14:00:00", attacker)
    assert row["What"] == r"ssh as \x1b[2J\x9b"
    assert run(*host, "--until", "2026-03-07 13:59", TZ="EET-2").stdout == "No threat matches.\n"
    as_json = run(*host, "--severity", "low", "--json")
    assert as_json.stdout.strip().isprintable()
    assert lines(as_json)[0]["details"] == early.details
    assert [each["severity"] for each in lines(run(*host, "--since", "1h", "--json"))] == ["high"]
    assert "newest 1." in run(*host, "-n", "1").stderr


@pytest.mark.slow
def test_following_prints_each_matching_event_once(stack, enrol, vedette):
    agent, attacker = enrol(), fresh_ip()
    vedette.fleet.send_events(agent.id, [failure(attacker, "before")])
    command = [VEDETTE, "threats", "--follow", "--json", "--indicator", attacker]
    with subprocess.Popen(command, env=stack.env, stdout=subprocess.PIPE) as following:
        try:
            users = [json.loads(following.stdout.readline())["details"]["user"]]
            late = failure(attacker, "late", at="2026-03-07T12:00Z")
            vedette.fleet.send_events(agent.id, [failure(fresh_ip()), late, failure(attacker)])
            users += [json.loads(following.stdout.readline())["details"]["user"] for _ in "ab"]
        finally:
            following.kill()
    assert users == ["before", "late", "root"]


def test_the_feed_can_begin_now(enrol, vedette):
    agent = enrol()
    vedette.fleet.send_events(agent.id, [failure(fresh_ip())])
    now = vedette.threats.feed("now")
    assert now.events == []
    sent = vedette.fleet.send_events(
        agent.id, [failure(fresh_ip(), severity=s) for s in ("low", "high")]
    )
    high = vedette.threats.follow(now.next_cursor, ThreatFilter(severity="high"))
    assert next(high).id == sent.event_ids[1]


@pytest.mark.slow
def test_a_closed_pipe_ends_a_list_quietly(stack):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([VEDETTE, "keys"], env=stack.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_a_block_is_listed_while_in_force_and_a_withheld_one_fails(run, vedette):
    attacker, friend = fresh_ip(), fresh_ip()
    assert "for ever" in run("block", attacker, "--reason", "Scans", "--for", "permanent").stdout
    vedette.blocks.allow(NewAllowance(friend, "Ours"))
    withheld = run("block", friend, "--reason", "A slip")
    assert (withheld.returncode, "was not blocked" in withheld.stderr) == (1, True)
    assert "add --confirm" in run("block", "45.0.0.0/12", "--reason", "Wide").stderr
    assert "--for: expected" in run("block", attacker, "--reason", "a", "--for", "soon").stderr

    listed = table(run("blocks"))
    assert (listed[attacker]["Ends"], friend in listed) == ("never", False)
    assert table(run("blocks", "--all"))[friend]["Status"] == "withheld"


def test_a_simulated_block_is_listed_for_as_long_as_it_would_hold(run, enrol, vedette):
    agent, attacker = enrol(), fresh_ip()
    vedette.agents.retag(agent.id, ["trial"])
    config = {"trigger": "brute_force", "scope": "fleet", "threshold": 1, "simulate": True}
    vedette.policies.publish(NewPolicy("Trial", [Rule("block_ip", config)], tags=["trial"]))
    vedette.fleet.send_events(agent.id, [failure(attacker)])
    (block,) = vedette.blocks.find(value=attacker)
    row = table(run("blocks", TZ="UTC"))[attacker]
    assert (row["Status"], row["Ends"]) == ("simulated", f"{block.expires_at:%Y-%m-%d %H:%M:%S}")


def test_following_outlasts_a_broken_connection(stack, connect, enrol, vedette):
    cursor, outages = vedette.threats.feed("now").next_cursor, []
    sent = vedette.fleet.send_events(enrol().id, [failure(fresh_ip())])
    with relay(stack.url("fleet"), break_at=b"nextCursor") as url:
        events = connect(fleet_url=url, attempts=1).threats.follow(cursor, on_outage=outages.append)
        assert [next(events).id] == sent.event_ids
    assert [each.code for each in outages] == ["unreachable"]


def test_status_names_a_failing_subscription_and_channel(make_world):
    world = make_world("intel", "fleet", channel_private_ranges="127.0.0.1/32")
    urls = {f"{name}_url": world.workers[name][0].url for name in ("intel", "fleet")}
    with serving("") as source, receiving() as receiver:
        source.status = receiver.status = 500
        follow(world.intel, source.url, source="feed")
        channel = world.fleet.post("/api/channels", {"name": "soc", "url": receiver.url})
        world.fleet.send("POST", f"/api/channels/{channel['id']}/test")
    with Vedette(**urls, token=world.token) as vedette:
        problems = gather(vedette).problems
    assert [(each.name, each.kind, "500" in each.reason) for each in problems] == [
        ("feed", "subscription failing", True),
        ("soc", "channel failing", True),
    ]


def test_an_approval_shows_its_rule_and_target_and_is_decided_once(run, enrol, vedette):
    agent = enrol()
    details = {"pid": 7, "executable": "/usr/bin/nc", "event": {"title": "Reverse shell"}}
    request = ApprovalRequest("kill_process", "suspicious_process", details)
    first, second = (vedette.fleet.ask_approval(agent.id, request).id for _ in "ab")
    row = table(run("approvals"))[first]
    assert (row["Cause"], row["Target"]) == ("Reverse shell", "pid 7, /usr/bin/nc")
    assert "2 approvals" in run("status").stdout

    run("approvals", "approve", first)
    run("approvals", "deny", second, "--reason", "Ours")
    assert [vedette.fleet.approval(each).status for each in (first, second)] == [
        "approved",
        "denied",
    ]
    late = run("approvals", "approve", second)
    assert (late.returncode, "denied by" in late.stderr) == (1, True)
    assert run("approvals").stdout == "No approval is waiting.\n"


def test_a_key_is_printed_alone_and_revoked_by_name(run, connect):
    key = run("keys", "create", "ci", "--role", "admin", "--expires", "1d").stdout.strip()
    assert connect(token=key).account.org().id == "default"
    listed = run("keys")
    assert (table(listed)["ci"]["Role"], key in listed.stdout) == ("admin", False)
    twin = lines(run("keys", "create", "ci", "--role", "viewer", "--json"))[0]
    assert "ci is ambiguous" in run("keys", "revoke", "ci").stderr
    assert [run("keys", "revoke", each).returncode for each in (twin["id"], "ci")] == [0, 0]
    with pytest.raises(ApiError):
        connect(token=key).account.org()


def test_exposures_name_their_hosts(run, enrol, vedette):
    agent, domain = enrol(), f"{fresh()}.example"
    vedette.fleet.send_events(agent.id, [AgentEvent("connection", "low", {"domain": domain})])
    vedette.intel.submit([Threat(type="domain", value=domain, source="test")])
    soon(lambda: list(vedette.threats.exposures()))
    assert table(run("exposures"))[domain]["Hosts"] == agent.hostname


def test_status_names_idle_agents_and_fails_only_for_a_service(run, stack, enrol, vedette):
    agent = enrol()
    host = HostState(watching=True, enforcing=False, enforcement_error="nft is missing")
    vedette.fleet.heartbeat(agent.id, Heartbeat(host=host))
    healthy = run("status")
    assert healthy.returncode == 0
    assert f"{agent.hostname}  not enforcing  nft is missing" in healthy.stdout

    down = run("status", "--json", **stack.env | {"VEDETTE_INTEL_URL": f"{stack.url('intel')}/no"})
    (overview,) = lines(down)
    assert down.returncode == 1
    assert [each["state"] for each in overview["services"]] == ["down", "up", "up"]
    assert overview["agents"]["online"] == len(list(vedette.agents.all(status="online")))
    assert list(overview["unchecked"]) == ["subscriptions"]
    assert run("status", VEDETTE_TOKEN="wrong").returncode == 1


def test_the_older_lists_print_json(run, tmp_path):
    (tmp_path / "list.txt").write_text(address := fresh_ip())
    run("import", "list.txt")
    assert lines(run("imports", "--json"))[0]["values"] == 1
    assert lines(run("lookup", address, "--json"))[0]["value"] == address
    assert run("subscriptions", "--json").stdout == ""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.slow
def test_bash_completes_commands_and_the_options_of_a_bare_group(run):
    script = run("completion", "bash").stdout
    for words in ("vedette agents sh", "vedette agents --status on"):
        script += f"""
            COMP_WORDS=({words}) COMP_CWORD={words.count(" ")} COMPREPLY=()
            _vedette_completion {VEDETTE}; echo "${{COMPREPLY[@]}}"
        """
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["show", "online"]
