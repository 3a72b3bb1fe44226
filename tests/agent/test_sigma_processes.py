import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.agent.sigma_rules import AUDITD, PROCESS, Rig, rule, started, stranger
from tests.support.api import soon
from tests.support.samples import real_data
from vedette_agent.findings import SeenProcess
from vedette_agent.sigma import auditd, detector, events, processes, rules

# Tests in other processes must not match.
MARK = f"marked-{os.getpid()}-x"
SHELL = str(Path(shutil.which("sh")).resolve())
GONE = 2**22 + 1  # above the greatest pid
RULES = {
    "marked": rule(PROCESS, {"CommandLine|endswith": MARK}, level="critical", status="stable"),
    "web-shell": rule(PROCESS, {"ParentImage": f"/{MARK}/nginx", "CurrentDirectory": "/srv/a b"}),
    "not-cron": rule(PROCESS, {"Image": f"/{MARK}/at"}, {"ParentImage|endswith": "/cron"}),
    "arguments": rule(AUDITD, {"type": "EXECVE", "a0": "chattr", "a1": "-i"}),
    "call": rule(AUDITD, {"type": "SYSCALL", "SYSCALL": "mknod", "euid": 33}),
    "service": rule(AUDITD, {"type": "SERVICE_STOP", "unit": "firewalld"}),
}


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("sigma"), RULES)) as rig:
        rig.step()
    return rig.state.folder / rules.FILE


@pytest.fixture
def rig(converted, tmp_path):
    """Its audit log is there and empty, as with an auditd that has no rule for execve."""
    shutil.copy(converted, tmp_path)
    with closing(Rig(tmp_path, RULES)) as rig:
        rig.audit_log.touch()
        rig.step(2)
        yield rig


def encoded(text):
    return f'"{text}"' if text.isascii() and " " not in text else text.encode().hex().upper()


def exec_lines(*arguments, pid=GONE, parent=GONE + 1, exe="/usr/bin/tool", at=None, execve=None):
    """An execve as auditd logs it in the enriched format."""
    head = f"msg=audit({at or time.time():.3f}:{pid}):"
    listed = " ".join(f"a{number}={encoded(each)}" for number, each in enumerate(arguments))
    return [
        f"type=SYSCALL {head} arch=c000003e syscall=59 success=yes exit=0 a0=55d0 a1=55d8 items=2 "
        f"ppid={parent} pid={pid} auid=1000 uid=7 euid={os.geteuid()} tty=pts0 ses=3 "
        f'comm="tool" exe={encoded(exe)} key=(null)\x1dARCH=x86_64 SYSCALL=execve AUID="ann"',
        *(f"type=EXECVE {head} {each}" for each in execve or [f"argc={len(arguments)} {listed}"]),
        f"type=CWD {head} cwd={encoded('/srv/a b')}",
        f"type=PROCTITLE {head} proctitle=746F6F6C",
    ]


def audit(rig, *lines, steps=2):
    with rig.audit_log.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)
    return [each.event.sigma_rule_id for each in rig.step(steps)]


def test_a_process_is_reported_once_with_what_a_response_needs(rig):
    with stranger(MARK) as (pid, _):
        (finding,) = rig.step(3)

        assert finding.process == SeenProcess(pid, started(pid), SHELL)
        event = finding.event
        assert (event.type, event.confidence) == ("suspicious_process", 0.95)
        assert (event.details["pid"], event.details["executable"]) == (pid, SHELL)
        assert event.details["commandLine"] == f"sh -c echo $$; read line {MARK}"
        assert rig.detector.detects == {"suspicious_process", "suspicious_log"}

        rig.change()
        assert len(rig.found) == 1
        rig.restart()
        assert [each.event.event_id for each in rig.step()] == [event.event_id] * 2


def test_an_exec_in_a_process_that_was_seen_long_ago_is_found(rig):
    with stranger(script='read mark; exec sh -c "read line" "$mark"') as (pid, feed):
        assert rig.step(processes.YOUNG_POLLS + 1) == []
        feed.write(f"{MARK}\n".encode())

        assert [each.process.pid for each in soon(rig.step)] == [pid]


def test_a_fork_is_no_start_and_odd_bytes_do_no_harm(rig):
    with stranger(b"\xff\n) ", MARK, script="(read line; :); :") as (pid, _):
        soon(Path(f"/proc/{pid}/task/{pid}/children").read_text)

        assert [each.process.pid for each in rig.step(2)] == [pid]


def test_the_agents_own_children_cause_nothing(rig):
    with subprocess.Popen(["sh", "-c", "read line", MARK], stdin=subprocess.PIPE):
        child = exec_lines("dpkg", MARK, parent=os.getpid())
        grandchild = exec_lines("chattr", "-i", MARK, pid=GONE + 2, parent=GONE)

        assert audit(rig, *child, *grandchild) == []


def test_processes_over_the_cap_are_reported_in_a_later_minute(rig, monkeypatch):
    monkeypatch.setattr(events, "MAX_A_MINUTE", 2)
    monkeypatch.setattr(detector, "RETRY_SECONDS", 0)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    with ExitStack() as stack:
        pids = {stack.enter_context(stranger(MARK))[0] for _ in range(3)}
        assert len(rig.step(2)) == 2
        now += 60

        assert sorted(each.process.pid for each in rig.step(2)) == sorted(pids)


def test_auditds_arguments_are_decoded_and_joined(rig):
    long = "é b".encode().hex().upper()
    parts = [f'argc=3 a0="414243" a1_len=8 a1[0]={long[:2]}', f' a1[1]={long[2:]} a2="{MARK}"']
    assert audit(rig, *exec_lines(execve=parts, exe="/opt/my tool")) == ["marked"]

    (finding,) = rig.found
    assert finding.event.details["commandLine"] == f"414243 é b {MARK}"
    assert finding.event.details["executable"] == "/opt/my tool"
    assert finding.process is None


def test_events_may_be_interleaved_and_written_in_parts(rig):
    first, second = exec_lines("one", MARK), exec_lines("two", MARK, pid=GONE + 2)[:-1]
    assert audit(rig, first[0], second[0], steps=1) == []

    assert audit(rig, *second[1:], *first[1:]) == ["marked", "marked"]


def test_a_parent_that_has_ended_is_known_from_its_own_exec_or_not_at_all(rig):
    assert audit(rig, *exec_lines("at", exe=f"/{MARK}/at")) == []

    server = exec_lines("nginx", pid=GONE + 1, parent=GONE + 5, exe=f"/{MARK}/nginx")
    child = exec_lines("at", pid=GONE + 2, exe=f"/{MARK}/at")
    assert audit(rig, *server, *child) == ["web-shell", "not-cron"]


def test_an_audit_record_names_a_running_process_only_if_it_is_the_same(rig):
    arguments = ("sh", "-c", "echo $$; read line", "x")
    log = auditd.AuditLog(rig.state, rig.audit_log, GONE)
    with closing(log), stranger("x") as (pid, _):
        log.read()
        audit(
            rig,
            *exec_lines(*arguments, pid=pid, exe=SHELL, at=time.time() - 60),
            *exec_lines(*arguments, "other", pid=pid, exe=SHELL, at=time.time() + 1),
            *exec_lines(*arguments, pid=pid, exe="/bin/other", at=time.time() + 2),
            *exec_lines(*arguments, pid=pid, exe=SHELL),
            steps=0,
        )

        seen = [each.process for each in log.read() if each.source == "process"]
        assert seen == [None, None, None, SeenProcess(pid, started(pid), SHELL)]


def test_a_start_that_is_both_polled_and_audited_is_reported_once(rig):
    with stranger(MARK) as (pid, _):
        lines = exec_lines("sh", "-c", "echo $$; read line", MARK, pid=pid, exe=SHELL)

        assert audit(rig, *lines) == ["marked"]


def test_rules_for_auditd_run_on_its_records_and_broken_lines_do_no_harm(rig):
    head = f"msg=audit({time.time():.3f}"
    found = audit(
        rig,
        "type=EXECVE msg=audit(:): a0=",
        f'type=EXECVE {head}:1): argc=x a0=ABC a9999999[0]="',
        f"type=SYSCALL {head}:1): pid={'9' * 5000} ppid=-1 exe=FF euid=²",
        *exec_lines("chattr", "-i", "file"),
        f'node=web type=SYSCALL {head}:2): syscall=133 euid=33 exe="/bin/x"\x1dSYSCALL=mknod',
        f"type=SERVICE_STOP {head}:3): pid=1 uid=0 msg='unit=firewalld res=success'",
        f"type=USER {head}:4): pid=9 uid=5 msg='type=SERVICE_STOP unit=firewalld'",
    )

    assert found == ["arguments", "call", "service"]
    types = [each.event.type for each in rig.found]
    assert types == ["suspicious_process", "suspicious_log", "suspicious_log"]


def test_what_auditd_logs_while_the_agent_is_stopped_is_read_later(rig):
    rig.restart()

    assert audit(rig, *exec_lines("one", MARK)) == ["marked"]


def test_an_agent_without_the_privilege_says_what_it_cannot_see(converted, tmp_path):
    shutil.copy(converted, tmp_path)
    code = (
        "import pathlib; from tests.agent.sigma_rules import Rig\n"
        f"rig = Rig(pathlib.Path({str(tmp_path)!r}), {RULES!r}); rig.step()\n"
        "print(rig.state.health.all_problems())"
    )
    drop = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    root = Path(__file__).parents[2]

    said = subprocess.check_output([*drop, sys.executable, "-c", code], cwd=root, text=True)
    assert "may not see which programs other users run" in said


@pytest.mark.slow
def test_a_process_that_sigmahq_describes_reaches_fleet(make_world, start_host):
    name = "proc_creation_lnx_crypto_mining"
    with tarfile.open(real_data("sigmahq-linux-web.tar.gz")) as archive:
        member = next(each for each in archive if each.name.endswith(f"/{name}.yml"))
        content = archive.extractfile(member).read().decode()
    world = make_world("intel", "fleet", MANAGER_HEARTBEAT_TIMEOUT_MS=2000)
    world.intel.put(f"/api/rules/sigma/{name}", {"name": "Mining", "content": content})
    host = start_host(world.fleet, "web").ready()

    # The shell only waits. A miner's option among its arguments is all that the rule asks for.
    with stranger("--cpu-priority=0") as (pid, _):

        def reported():
            found = world.fleet.get("/api/threats", type="suspicious_process")
            return [each for each in found if each["details"]["pid"] == pid]

        (event,) = soon(reported)

    assert (event["sigmaRuleId"], event["agentId"], event["severity"]) == (name, host.id, "high")
    assert event["details"]["executable"] == SHELL
    assert event["details"]["author"] in content
