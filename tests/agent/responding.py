"""The agent's responder with a real fleet. It is told of findings, and so sees nothing else."""

import hashlib
import subprocess
from contextlib import contextmanager

from click.testing import CliRunner

from tests.support.api import soon
from tests.support.samples import enrol
from vedette_agent.blocking.protection import Protection
from vedette_agent.cli.undo import undo
from vedette_agent.findings import Finding, SeenFile, SeenProcess
from vedette_agent.health import Health
from vedette_agent.link.membership import Identity, Link
from vedette_agent.policy import Plan
from vedette_agent.responses.responder import Responder
from vedette_agent.sigma import procfs
from vedette_agent.state import State
from vedette_client import Vedette
from vedette_schema.fleet import AgentEvent
from vedette_schema.policies import Rule

ALL = ("kill_process", "quarantine_file", "isolate_host")
TRIGGER = "something_bad"


def rule(action, **config):
    return Rule("auto_respond", {"trigger": TRIGGER, "action": action} | config)


def finding(process=None, file=None, type=TRIGGER, confidence=0.9, **details):
    return Finding(AgentEvent(type, "high", details, confidence=confidence), process, file)


def seen_process(pid):
    """As the Sigma detector would describe it."""
    return SeenProcess(pid, procfs.stat(pid).started, procfs.program(pid).executable)


def of_process(process):
    return finding(seen_process(process.pid))


def of_file(path):
    return finding(file=SeenFile(str(path), hashlib.sha256(path.read_bytes()).hexdigest()))


@contextmanager
def waiting(*command):
    """A child that reads its input. In our session it would count as part of the agent."""
    with subprocess.Popen(
        command or ["cat"], stdin=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            soon(lambda: procfs.program(process.pid))
            yield process
        finally:
            process.kill()


class Guard:
    def __init__(self, fleet, folder, stack):
        self.fleet, self.folder, self._stack = fleet, folder, stack
        self.responder = None
        folder.mkdir()
        self.enrol()

    def enrol(self):
        self.agent = enrol(self.fleet)
        client = Vedette(fleet_url=str(self.fleet.client.base_url), token=self.agent.agentKey)
        self._stack.enter_context(client)
        self.link = Link(Identity(self.agent.id, self.agent.agentKey), client.fleet)

    def start(self, *rules, allow=ALL, never=()):
        """A second call is a restart. Without rules, it has those that it saved."""
        state = State(self.folder, Health())
        self.protection = Protection(state, set, never)
        if rules:
            self.protection.apply_plan(Plan("v1", responses=list(rules)))
        self.protection.save()
        self.responder = Responder(state, self.protection, allow, "web-1")
        self._stack.callback(self.responder._conditions.close)

    def see(self, *findings):
        self.responder.consider(list(findings))
        self.responder.step()
        while self.responder._things or self.responder._lines:
            self.responder.step()
        self.responder.delivery.step(self.link)

    def sync(self):
        self.responder.take(self.link.fleet.heartbeat(self.agent.id))
        self.see()

    def approvals(self, **query):
        return self.fleet.get("/api/approvals", agentId=self.agent.id, **query)

    def decide(self, approve=True):
        (approval,) = self.approvals(status="pending")
        self.fleet.post(f"/api/approvals/{approval['id']}", {"approve": approve})
        self.sync()

    def actions(self, **query):
        return self.fleet.get("/api/actions", agentId=self.agent.id, limit=100, **query)

    def outcomes(self):
        return sorted((each["status"], each["reason"] or "") for each in self.actions())

    def order(self, kind, body=None):
        (action,) = self.actions(status="active")
        self.fleet.post(f"/api/actions/{action['id']}/{kind}", body)
        self.sync()

    def undo(self, *words):
        """The command on the host."""
        return CliRunner().invoke(undo, ["--state", str(self.folder), *map(str, words)])
