"""Which rules an event meets, approvals, killing and blocking."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.agent.responding import (
    TRIGGER,
    finding,
    of_process,
    rule,
    waiting,
)
from tests.support.api import soon
from tests.support.namespaces import require
from vedette_agent.policy import Plan
from vedette_agent.responses import delivery, limits
from vedette_agent.sigma import procfs
from vedette_schema.policies import Rule
from vedette_schema.wire import Timestamp

ATTACKER, OTHER = "203.0.113.5", "203.0.113.6"
KILL_IF_APPROVED = rule("kill_process", requireApproval=True)


@pytest.fixture
def process():
    with waiting() as started:
        yield started


def custom(condition, action="block_ip", **config):
    return Rule("custom", {"condition": condition, "action": action} | config)


def blocked(guard):
    return {each.value for each in guard.protection.blocks()[1]}


def was_killed(process):
    """Once its input ends, a process that has had no signal exits by itself."""
    process.stdin.close()
    return process.wait(30) == -signal.SIGKILL


def test_a_process_is_killed_once_and_fleet_is_told(guard, process):
    guard.start(rule("kill_process"))
    guard.see(*[of_process(process)] * 2)
    (action,) = guard.actions()
    assert (action["status"], action["trigger"], guard.approvals()) == ("done", TRIGGER, [])
    assert (action["details"]["pid"], action["details"]["commandLine"]) == (process.pid, "cat")
    assert was_killed(process)


@pytest.mark.parametrize("name", [b"\xff", b"x (deleted)"])
def test_neither_an_odd_name_nor_deleting_the_program_saves_a_process(guard, tmp_path, name):
    program = Path(shutil.copy(shutil.which("cat"), tmp_path / os.fsdecode(name)))
    guard.start(rule("kill_process"))
    with waiting(program) as process:
        program.unlink()
        guard.see(of_process(process))
        assert was_killed(process)


def test_an_address_is_blocked_for_the_rules_duration_unless_it_is_spared(guard):
    guard.start(rule("block_ip", duration="2h"), allow=(), never=[OTHER])
    sources = (ATTACKER, OTHER, "10.0.0.1", "203.0.113.0/24")
    guard.see(*(finding(sourceIp=each) for each in sources))
    (block,) = guard.protection.blocks()[1]
    assert (block.value, (block.expires_at - block.created_at).seconds) == (ATTACKER, 7200)
    assert guard.outcomes() == [
        ("done", ""),
        ("refused", "10.0.0.1 is spared."),
        ("refused", f"{OTHER} is spared."),
        ("refused", "The event names no attacker's address."),
    ]


def test_a_listing_makes_no_block_of_the_hosts_own_which_could_disclose_it(guard):
    counting = Rule("block_ip", {"trigger": "blocklist_hit", "threshold": 1})
    guard.start(rule("block_ip", trigger="blocklist_hit"), counting, allow=())
    hit = finding(sourceIp=ATTACKER)
    hit.event.type = "blocklist_hit"
    guard.see(hit)
    assert (guard.protection.blocks()[1], guard.protection.plan.rules) == ([], [])
    assert guard.outcomes() == [("refused", "A listed address is dropped already.")]


@pytest.mark.parametrize(
    "given", [rule("block_ip", minConfidence=0.8), custom("true", params={"minConfidence": 0.8})]
)
def test_an_event_below_the_least_confidence_or_with_none_leads_to_nothing(guard, given):
    guard.start(given)
    guard.see(finding(sourceIp=OTHER, confidence=0.79), finding(sourceIp=OTHER, confidence=None))
    guard.see(finding(sourceIp=ATTACKER, confidence=0.8))
    assert blocked(guard) == {ATTACKER}


def test_another_type_an_old_line_and_a_sign_in_lead_to_nothing(guard):
    guard.start(rule("block_ip"), custom("event.type == 'sign_in'"))
    old = finding(sourceIp=ATTACKER)
    old.event = replace(old.event, timestamp=Timestamp.of(time.time() - 3700))
    guard.see(old, *(finding(sourceIp=OTHER, type=each) for each in ("web_attack", "sign_in")))
    assert (blocked(guard), guard.actions()) == (set(), [])


def test_a_condition_sees_the_event_and_the_host(guard):
    guard.start(custom("event.details.user.startsWith('adm') && host.hostname == 'web-1'"))
    guard.see(finding(sourceIp=OTHER, user="alice"), finding(sourceIp=OTHER))
    guard.see(finding(sourceIp=ATTACKER, user="admin", huge=2**70, odd="\0\ufffd"))
    assert (blocked(guard), guard.responder.problems()) == ({ATTACKER}, [])


def test_a_bad_or_costly_condition_is_shown_and_stops_no_other_rule(guard):
    doubling = "['0123456789']" + ".map(s, s + s + s + s + s + s + s + s)" * 12 + ".size() > 0"
    good = custom(f"event.details.sourceIp == '{ATTACKER}'")
    guard.start(custom("event.type =="), custom("1 + 1"), custom(doubling), good)
    guard.see(finding(sourceIp=OTHER), finding(sourceIp=ATTACKER))
    syntax, number, costly = guard.responder.problems()
    assert "its condition is not valid" in syntax
    assert "neither true nor false" in number
    assert "too much time or memory" in costly
    assert blocked(guard) == {ATTACKER}


@pytest.mark.parametrize(
    "config", [{"params": {"requireApproval": True}}, {"requireApproval": True}]
)
def test_a_custom_rule_can_require_approval(guard, config):
    guard.start(custom("true", **config))
    guard.see(finding(sourceIp=ATTACKER))
    assert blocked(guard) == set()
    guard.decide()
    assert blocked(guard) == {ATTACKER}


@pytest.mark.parametrize("needs_approval", [False, True])
@pytest.mark.parametrize("action", ["kill_process", "quarantine_file", "isolate_host"])
def test_an_action_that_the_host_does_not_allow_is_only_shown(guard, action, needs_approval):
    guard.start(rule(action, requireApproval=needs_approval), allow=())
    guard.see(finding())
    assert (guard.approvals(), guard.actions(), guard.responder.actions) == ([], [], ["block_ip"])
    (problem,) = guard.responder.problems()
    assert problem.endswith(f"not allowed on this host, which lacks --allow {action}")


def test_approval_is_asked_once_through_restarts_and_then_carried_out(guard, process):
    guard.start(KILL_IF_APPROVED)
    guard.responder.consider([of_process(process)])
    guard.responder.step()  # with fleet away
    for _ in range(2):
        guard.start()
        guard.see(of_process(process))
    (approval,) = guard.approvals()
    assert (approval["details"]["pid"], process.poll()) == (process.pid, None)
    guard.decide()
    guard.start()
    guard.sync()
    assert [each["actionStatus"] for each in guard.approvals()] == ["done"]
    assert (guard.outcomes(), was_killed(process)) == ([("done", "")], True)


def test_a_denial_is_final(guard, process):
    guard.start(KILL_IF_APPROVED)
    guard.see(of_process(process))
    guard.decide(approve=False)
    guard.start()
    guard.see(of_process(process))
    assert (len(guard.approvals()), guard.actions(), was_killed(process)) == (1, [], False)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda guard: guard.start(allow=()), "The host no longer allows kill_process."),
        (
            lambda guard: guard.protection.apply_plan(Plan("v2")),
            "The rule is no longer in the host's policy.",
        ),
        (
            lambda guard: guard.protection.set_fleet_time(time.time() + 3700),
            "The approval reached the host too late.",
        ),
    ],
)
def test_an_approval_does_not_outlast_its_grounds(guard, process, change, reason):
    guard.start(KILL_IF_APPROVED)
    guard.see(of_process(process))
    change(guard)
    guard.decide()
    assert (guard.outcomes(), was_killed(process)) == ([("refused", reason)], False)


def test_a_verdict_that_no_heartbeat_brought_is_fetched(guard, process, monkeypatch):
    monkeypatch.setattr(delivery, "UNHEARD_SECONDS", 0)
    guard.start(KILL_IF_APPROVED)
    guard.see(of_process(process))
    guard.fleet.post(f"/api/approvals/{guard.approvals()[0]['id']}", {"approve": True})
    guard.see()
    guard.see()
    assert was_killed(process)


def test_an_agent_that_has_enrolled_again_asks_again(guard, process):
    guard.start(KILL_IF_APPROVED)
    guard.see(of_process(process))
    guard.enrol()
    guard.see()
    guard.decide()
    assert was_killed(process)


def test_a_process_that_has_ended_or_runs_another_program_is_left(guard):
    guard.start(KILL_IF_APPROVED)
    with waiting() as process:
        guard.see(of_process(process))
    guard.decide()
    with waiting("sh", "-c", "read line; exec cat") as process:
        guard.see(of_process(process))
        process.stdin.write(b"\n")
        process.stdin.flush()
        soon(lambda: (found := procfs.program(process.pid)) and found.command_line == "cat")
        guard.decide()
        assert not was_killed(process)
    assert guard.outcomes() == [
        ("refused", "The process has ended."),
        ("refused", "The process now runs another program."),
    ]


def test_sshd_is_never_killed_but_a_program_that_takes_its_name_is(guard, tmp_path):
    require("sshd")
    if os.geteuid():
        pytest.skip("only root may look at sshd")
    guard.start(rule("kill_process"))
    impostor = shutil.copy(shutil.which("cat"), tmp_path / "sshd")
    # This sshd only checks the settings on its input.
    with waiting(shutil.which("sshd"), "-t", "-f", "/dev/stdin") as real, waiting(impostor) as fake:
        guard.see(of_process(real), of_process(fake))
        assert (was_killed(real), was_killed(fake)) == (False, True)
    assert guard.outcomes() == [("done", ""), ("refused", "sshd is never killed.")]


IN_OWN_NAMESPACE = """
import os, subprocess, time
from pathlib import Path
from vedette_agent.findings import SeenProcess
from vedette_agent.responses import processes
from vedette_agent.responses.errors import Refused
from vedette_agent.sigma import procfs

def identify(pid):
    seen = SeenProcess(pid, procfs.stat(pid).started, procfs.link(pid, "exe"))
    return processes.identify(seen)[0]

def attempt(act):
    try:
        act()
    except Refused as refusal:
        print(refusal)

def start(**options):
    Path("/proc/sys/kernel/ns_last_pid").write_text("99")
    return subprocess.Popen(["cat"], stdin=subprocess.PIPE, **options)

with start(process_group=0) as helper:
    for pid in (1, os.getpid(), helper.pid):
        attempt(lambda: processes.kill(identify(pid)))
with start(start_new_session=True) as first:
    approved = identify(first.pid)
time.sleep(0.03)  # a process's start is counted in hundredths of a second
with start(start_new_session=True) as second:
    attempt(lambda: processes.kill(approved))
print(first.pid, second.pid, second.returncode)
"""


def test_process_1_the_agent_and_the_heir_of_a_pid_are_never_killed():
    require("unshare")
    command = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    command += ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", IN_OWN_NAMESPACE]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == [
        "Process 1 and the kernel's threads are never killed.",
        *["The agent never kills itself."] * 2,
        "The process has ended, and another has its id.",
        "100 100 0",
    ], done.stderr


def test_the_cap_holds_through_a_restart_and_for_an_hour(guard, monkeypatch):
    def kills():
        with waiting() as process:
            guard.see(of_process(process))
            return was_killed(process)

    guard.start(rule("kill_process"))
    assert all(kills() for _ in range(20))
    guard.start()
    assert not kills()
    (refusal,) = guard.actions(status="refused")
    assert refusal["reason"] == "This host's cap of 20 an hour for kill_process is reached."
    monkeypatch.setattr(limits, "HOUR", 0)
    assert kills()


def test_approved_actions_count_towards_the_cap_and_requests_have_their_own(guard, monkeypatch):
    monkeypatch.setitem(limits.CAPS, "block_ip", 1)
    guard.start(rule("block_ip", requireApproval=True))
    guard.see(*(finding(sourceIp=f"203.0.113.{n}") for n in range(1, 27)))
    approvals = guard.approvals()
    for each in approvals[:2]:
        guard.fleet.post(f"/api/approvals/{each['id']}", {"approve": True})
    guard.sync()
    assert (len(approvals), len(blocked(guard))) == (25, 1)
    assert [reason for _, reason in guard.outcomes()] == [
        "",
        "This host's cap of 1 an hour for block_ip is reached.",
        "This host's cap of 25 requests an hour for block_ip is reached.",
    ]


@pytest.mark.parametrize("key", ["require_approval", "requiresApproval", "threshold"])
def test_a_rule_with_a_mistaken_safeguard_is_not_carried_out(guard, key):
    guard.start(rule("block_ip", **{key: 5}))
    guard.see(finding(sourceIp=ATTACKER))
    assert guard.protection.blocks()[1] == []
    assert key in guard.responder.problems()[0]
