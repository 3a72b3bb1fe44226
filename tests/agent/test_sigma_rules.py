import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pytest

from tests.agent.sigma_rules import AUDITD, LINUX, PROCESS, WEB, Rig, message, request, rule
from tests.support.samples import real_data
from vedette_agent.sigma import events, matcher, rules
from vedette_schema.fleet import RuleCount

UUID = "0c7e4f0e-6a0b-4c53-9d57-3f3f6a1e0001"
RULES = {
    "wipe": rule(
        LINUX, ["rm *_history", "100%"], id=UUID, author="Ann", level="high", status="test"
    ),
    "cron": rule(LINUX | {"service": "cron"}, ["REPLACE"], level="informational"),
    "nginx": rule({"service": "nginx"}, ["core dumped"]),
    "probe": rule(WEB, {"cs-uri-stem|endswith": ".bak", "cs-method": "get"}, {"sc-status": 404}),
    "error": rule(WEB, {"sc-status|gte": 500, "c-ip|cidr": "203.0.113.0/24"}),
    "tool": rule(WEB, {"cs-uri-query|contains": "/api"}, {"cs-user-agent|contains": "Mozilla"}),
    "bare": rule(WEB, {"cs-uri-query": "/shell", "cs-referer": None}),
    "nested": rule(WEB, {"cs-uri-query|re": "^/(a+)+$"}),
}
CANNOT_RUN = {
    "for another product than Linux": [rule({"product": "windows"}, ["x"])],
    "for a log source that the agent does not have": [rule({"category": "proxy"}, ["x"])],
    "needs auditd's log": [rule(AUDITD, {"type": "ADD_USER"})],
    "needs a field that the agent does not have": [
        rule(PROCESS, {"Image": "/x"}, {"Hashes": "y"}),
        rule(PROCESS, {"Image|fieldref": "OriginalFileName"}),
        rule(LINUX, {"1=1 OR full_text": "x"}),
    ],
    "has a regular expression that RE2 does not take": [rule(WEB, {"cs-uri|re": "a(?!b)"})],
    "deprecated or unsupported": [rule(LINUX, ["x"], status="deprecated")],
    "pySigma cannot convert it": ["{", "- 1", rule(WEB, {"cs-uri|unheard": "x"})],
    "a correlation or a filter, which works on other rules": [
        json.dumps(
            {
                "title": "Many",
                "correlation": {
                    "type": "event_count",
                    "rules": [UUID],
                    "group-by": ["User"],
                    "timespan": "1m",
                    "condition": {"gte": 2},
                },
            }
        )
    ],
}


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("sigma"), RULES)) as rig:
        rig.step()
    return rig.state.folder / rules.FILE


@pytest.fixture
def rig(converted, tmp_path):
    """It has not taken a step, so it runs what an earlier start converted."""
    shutil.copy(converted, tmp_path)
    with closing(Rig(tmp_path, RULES)) as rig:
        yield rig


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (message("ann ran RM -f .bash_history today"), ["wipe"]),
        (message("before\0rm .bash_history"), ["wipe"]),
        (message("rm .bash-history"), []),
        (message("100% full"), ["wipe"]),
        (message("1000 full"), []),
        (message("rm .bash_history", "vedette-agent"), []),
        (message("(ann) REPLACE (ann)", "CRON"), ["cron"]),
        (message("(ann) REPLACE (ann)", "mysqld"), []),
        (message("worker exited (core dumped)", "nginx"), ["nginx"]),
        (request("/?q=100%"), []),
        (request("/db.BAK?x=1"), ["probe"]),
        (request("/db.bak", status="404"), []),
        (request("/", status="503"), ["error"]),
        (request("/", status="60"), []),
        (request("/", "198.51.100.1", status="503"), []),
        (request("/api", agent="curl"), ["tool"]),
        (request("/api", agent="-"), ["tool"]),
        (request("/api", agent="Mozilla/5.0"), []),
        (request("/shell", referer="-"), ["bare"]),
        (request("/aaa"), ["nested"]),
        (request("/" + "a" * 8000 + "!"), []),
    ],
)
def test_rules_have_sigmas_meaning(rig, entry, expected):
    assert rig.matches(entry) == expected


def test_a_field_that_the_log_does_not_record_is_not_taken_for_empty(rig):
    assert rig.matches(request("/api"), request("/shell")) == []


def test_an_event_names_its_rule_and_keeps_its_id_when_read_again(rig):
    entry = message("rm .bash_history")
    (finding,) = rig.detector.inspect([message("nothing"), entry])

    event = finding.event
    assert (event.type, event.severity, event.confidence) == ("suspicious_log", "high", 0.8)
    assert (event.sigma_rule_id, event.timestamp.timestamp()) == ("wipe", entry.at)
    assert event.details == {
        "title": "A rule",
        "author": "Ann",
        "sigmaId": UUID,
        "log": "syslog",
        "program": "bash",
        "line": entry.text,
    }
    rig.restart()
    assert rig.detector.inspect([entry]) == [finding]


def test_a_web_client_is_not_named_as_an_attacker(rig):
    (finding,) = rig.detector.inspect([request("/db.bak")])

    assert [key for key, value in finding.event.details.items() if value == "203.0.113.5"] == [
        "clientIp"
    ]


def test_a_visitors_token_stays_on_the_host(rig):
    (finding,) = rig.detector.inspect([request("/db.bak?access_token=hunter2&page=2")])

    assert "access_token=***&page=2" in finding.event.details["line"]


def test_repeats_are_folded_and_storms_are_capped(rig):
    assert rig.matches(*(request(f"/{n}.bak", at=n) for n in range(50))) == ["probe"]
    (later,) = rig.detector.inspect([request("/x.bak", at=events.QUIET_SECONDS)])
    assert later.event.details["folded"] == 49

    crowd = [request("/x.bak", f"198.51.100.{n}") for n in range(100)]
    assert rig.matches(*crowd, request("/aaa")) == ["nested"] + ["probe"] * events.MAX_A_MINUTE


def test_it_detects_only_what_it_has_both_rules_and_input_for(rig):
    assert rig.detector.detects == set()
    rig.matches(message("hello"))
    assert rig.detector.detects == {"suspicious_log"}

    rig.contents.clear()
    rig.change()
    assert (rig.detector.detects, rig.detector.count) == (set(), RuleCount())
    assert rig.matches(message("rm .bash_history")) == []


def test_each_rule_that_cannot_run_is_counted_with_its_reason(rig):
    contents = [each for group in CANNOT_RUN.values() for each in group]
    rig.change(**{f"bad-{number}": each for number, each in enumerate(contents)})

    skipped = {reason: len(group) for reason, group in CANNOT_RUN.items()}
    assert rig.detector.count == RuleCount(len(RULES), skipped)
    assert rig.state.health.all_problems() == []


def test_only_a_changed_rule_needs_the_converter_and_its_failure_spares_the_rest(rig, monkeypatch):
    monkeypatch.setattr(rules, "_CONVERTER", ["false"])
    rig.step()
    assert rig.state.health.all_problems() == []

    rig.change(wipe=rule(LINUX, ["shred"]))

    assert rig.detector.count == RuleCount(len(RULES) - 1, {"not converted yet": 1})
    assert rig.state.health.all_problems() == [
        "Cannot convert Sigma rules: the converter ended with 1"
    ]
    assert rig.matches(message("rm .bash_history"), request("/aaa")) == ["nested"]


def test_without_the_extra_each_rule_says_so(rig, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    rig.step()

    reason = "the agent was installed without the extra 'rules'"
    assert rig.detector.count == RuleCount(0, {reason: len(RULES)})


def test_a_damaged_file_is_converted_again(rig):
    (rig.state.folder / rules.FILE).write_text("{")
    rig.restart()
    rig.step()

    assert rig.detector.count == RuleCount(len(RULES))


def test_a_rule_that_overruns_its_time_is_dropped_alone(rig, monkeypatch):
    monkeypatch.setattr(matcher, "BASE_SECONDS", -1000)
    rig.matches(*(message(f"line {number}") for number in range(2000)))
    monkeypatch.undo()

    assert rig.detector.count == RuleCount(len(RULES) - 1, {"too slow": 1})
    assert rig.matches(request("/aaa")) == ["nested"]


def test_the_agent_itself_never_imports_pysigma():
    code = "import sys, vedette_agent.agent; sys.exit('sigma' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_a_rule_that_never_converts_does_not_hold_up_the_next(rig):
    endless = rule(PROCESS, {"CommandLine" + "|base64offset" * 25: "Each modifier triples it"})
    rig.change(endless=endless, following=rule(LINUX, ["shred"]))

    assert rig.detector.count == RuleCount(len(RULES) + 1, {rules.TOO_COMPLEX: 1})


@pytest.mark.slow
def test_sigmahqs_rules_load_and_leave_a_real_sites_visitors_alone(tmp_path):
    with tarfile.open(real_data("sigmahq-linux-web.tar.gz")) as archive:
        files = [each for each in archive if each.name.endswith(".yml")]
        contents = {
            Path(each.name).stem: archive.extractfile(each).read().decode() for each in files
        }
    log = gzip.decompress(real_data("logs/apache-access.log.gz").read_bytes()).decode()
    form = r'(?m)^(\S+) .*?"(\S+) (\S+) \S+" (\d+) \S+ "(.*)" "(.*)"$'
    requests = [
        request(path, client, at, method=method, status=status, referer=referer, agent=agent)
        for at, (client, method, path, status, referer, agent) in enumerate(re.findall(form, log))
    ]
    assert len(requests) > 0.99 * log.count("\n")

    with closing(Rig(tmp_path, contents)) as rig:
        rig.audit_log.touch()
        rig.step()
        fired = Counter(rig.matches(*requests, request("/?id=1%20UNION%20SELECT%201")))

        assert rig.detector.count == RuleCount(
            213, {"for a log source that the agent does not have": 42}
        )
        assert fired == {"web_sql_injection_in_access_logs": 1}
