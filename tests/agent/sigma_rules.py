"""Sigma rules, a detector that runs them, and harmless processes for it to find."""

import json
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from vedette_agent.findings import Entry
from vedette_agent.health import Health
from vedette_agent.sigma.detector import SigmaDetector
from vedette_agent.state import State
from vedette_schema.feeds import RuleFile

LINUX = {"product": "linux"}
PROCESS = LINUX | {"category": "process_creation"}
AUDITD = LINUX | {"service": "auditd"}
WEB = {"category": "webserver"}


def rule(logsource, selection, unless=None, **fields):
    detection = {"selection": selection, "condition": "selection"}
    if unless:
        detection |= {"filter": unless, "condition": "selection and not filter"}
    return json.dumps({"title": "A rule", "logsource": logsource, "detection": detection} | fields)


class Rig:
    """A detector, to which it stands in for the bundle."""

    def __init__(self, folder, rules):
        self.state, self.audit_log = State(folder, Health()), folder / "audit.log"
        self.contents, self.revisions, self.found = dict(rules), Counter(), []
        self.detector = SigmaDetector(self.state, self, self.found.extend, self.audit_log)

    def rules(self, family):
        return [RuleFile(name, name, content) for name, content in self.contents.items()]

    def change(self, **contents):
        self.contents |= contents
        self.revisions["sigma"] += 1
        self.detector.step()

    def restart(self):
        self.close()
        self.detector = SigmaDetector(self.state, self, self.found.extend, self.audit_log)

    def step(self, times=1):
        for _ in range(times):
            self.detector.step()
        return self.found

    def matches(self, *entries):
        return sorted(each.event.sigma_rule_id for each in self.detector.inspect(list(entries)))

    def close(self):
        self.detector.close()


def message(text, program="bash", at=1e9):
    return Entry(f"{at} {text}", at, "syslog", "syslog", program, text, None, {})


def request(path, client="203.0.113.5", at=1e9, **fields):
    fields = {"method": "GET", "path": path, "status": "200"} | fields
    text = " ".join(fields.values())
    return Entry(f"{at} {client} {text}", at, "access.log", "web", "nginx", text, client, fields)


@contextmanager
def stranger(*arguments, script="read line"):
    """A waiting shell that is no child of this process. Gives its pid and its input."""
    command = ["setsid", "--fork", "sh", "-c", f"echo $$; {script}", *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as shell:
        shell.wait()
        yield int(shell.stdout.readline()), shell.stdin


def started(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])
