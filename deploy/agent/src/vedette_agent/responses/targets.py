"""What a response to a finding would touch."""

import time
import uuid
from pathlib import Path

from vedette_agent.findings import Finding
from vedette_agent.policy import ALREADY_DROPPED
from vedette_agent.responses import limits, processes, quarantine
from vedette_agent.responses.cases import Case
from vedette_agent.responses.errors import Refused
from vedette_agent.responses.rules import Response
from vedette_schema import ip
from vedette_schema.attacks import BLOCKLIST_HIT
from vedette_schema.wire import Object

_MAX_EVIDENCE = 12
_MAX_EVIDENCE_LENGTH = 300
_MAX_COMMAND_LENGTH = 1000


def open_case(response: Response, finding: Finding) -> Case:
    """It costs no I/O, since most findings turn out to be repeats."""
    event, process, file = finding.event, finding.process, finding.file
    duration, address = response.duration, event.details.get("sourceIp")
    details: Object = {}
    subject: object = event.type
    match response.action:
        case "kill_process" if process:
            subject, details = (
                process,
                {"pid": process.pid, "executable": _text(process.executable)},
            )
        case "quarantine_file" if file:
            subject, details = file, {"path": _text(file.path), "sha256": file.sha256}
        case "block_ip" if isinstance(address, str) and "/" not in address:
            if subject := ip.normalise(address):
                details = {"sourceIp": subject, "durationSeconds": duration}
        case "isolate_host":
            duration = min(duration, limits.MAX_ISOLATION_SECONDS)
            details = {"durationSeconds": duration}
    return Case(
        id=f"action_{uuid.uuid4().hex[:16]}",
        rule=response.rule,
        action=response.action,
        duration=duration,
        trigger=event.type,
        subject=ascii(subject),
        details=details | {"event": _evidence(finding)},
        needs_approval=response.needs_approval,
        opened=time.time(),
        changed=time.time(),
    )


def identify(case: Case, finding: Finding, state: Path) -> None:
    """Note in the case the very thing to act on, or refuse, before anybody is asked."""
    more: Object = {}
    match case.action:
        case "kill_process":
            if not finding.process:
                raise Refused("The event is of no running process.")
            case.process, more = processes.identify(finding.process)
            more["commandLine"] = more["commandLine"][:_MAX_COMMAND_LENGTH]
        case "quarantine_file":
            if not finding.file:
                raise Refused("The event is of no file.")
            case.file = file = quarantine.identify(finding.file, state)
            more = {"size": file.size, "uid": file.owner[0], "otherLinks": file.links - 1}
        case "block_ip":
            if case.trigger == BLOCKLIST_HIT:
                raise Refused(ALREADY_DROPPED)
            if "sourceIp" not in case.details:
                raise Refused("The event names no attacker's address.")
            if not ip.is_public(case.details["sourceIp"]):
                raise Refused(f"{case.details['sourceIp']} is spared.")
    evidence = case.details.pop("event")
    case.details |= more | {"event": evidence}


def _evidence(finding: Finding) -> Object:
    """Kept short, so that fleet never has to cut the description of the target."""
    event = finding.event
    facts = {
        "severity": event.severity,
        "confidence": event.confidence,
        "sigmaRuleId": event.sigma_rule_id,
    } | event.details
    shown = [(name, value) for name, value in facts.items() if value is not None][:_MAX_EVIDENCE]
    return {
        name: value if isinstance(value, int | float) else _text(str(value))[:_MAX_EVIDENCE_LENGTH]
        for name, value in shown
    }


def _text(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="backslashreplace").decode()
