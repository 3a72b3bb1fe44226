"""From the messages of all logs to entries and events. The agent and `replay` both use this."""

import os
import re
from collections.abc import Sequence

from vedette_agent.findings import Entry
from vedette_agent.logs.accounts import Accounts
from vedette_agent.logs.duplicates import Duplicates
from vedette_agent.logs.impostors import Impostors
from vedette_agent.logs.proxies import Proxies
from vedette_agent.logs.reader import Reader, Reading
from vedette_agent.logs.source import Message, Sender
from vedette_agent.logs.tallies import Tallies
from vedette_agent.parsers import sshd
from vedette_agent.parsers.definition import IGNORE
from vedette_agent.parsers.parser import Fields, Match
from vedette_agent.recent import Recent
from vedette_schema.attacks import BRUTE_FORCE, SIGN_IN
from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Timestamp

MAX_REPEATS = 1000
MAX_DETAIL = 256
_REPEATED = re.compile(r"message repeated (?P<times>[0-9]{1,9}) times: \[ (?P<text>.*?) ?\]")


class Analysis:
    def __init__(self, proxies: Sequence[str]) -> None:
        self.unnamed_proxy: str | None = None  # the latest through which an attack came
        self._proxies = Proxies(proxies)
        self._lines = Duplicates(tolerance=0)
        self._requests = Duplicates(tolerance=2)  # an access log and an error log word it apart
        self._impostors = Impostors()
        self._connections = sshd.Connections()
        self._accounts = Accounts()
        self._tallies = Tallies()
        self._challenged: Recent[int, None] = Recent()

    def learn(self, reader: Reader, history: list[Message]) -> None:
        """Find the log's kind and its proxies in lines that are not to be counted."""
        for message in history:
            reading = reader.read(message, None)
            self._client(reading, _events_in(reading))

    def read(
        self, reader: Reader, messages: list[Message], now: float | None
    ) -> tuple[list[Entry], list[AgentEvent]]:
        """`now` is None in a replay."""
        entries, events, log = [], [], reader.name
        reader.lines += len(messages)
        for line in messages:
            message, times = _unfolded(line) if line.text.startswith("message ") else (line, 1)
            reading = reader.read(message, now)
            if message.sender:
                reading = self._vetted(message, message.sender, reading)
            detected = _events_in(reading)
            reader.matched += bool(detected)
            text = message.text.strip()
            if times == 1:
                times = self._lines.is_new(text, log, 0)
            else:
                times = sum(self._lines.is_new(text, log, 0) for _ in range(times))
            if not times or not text:
                continue
            client = self._client(reading, detected)
            if client and message.program and not message.sender:
                client = None if self._impostors.may_have_named(client) else client
            entries.append(_entry(log, message, reading, client))
            if client and (counted := self._counted(log, message, reading, client, times)):
                events += [
                    self._event(match, client, reading.at, f"{message.id}-{number}")
                    for number, match in enumerate(counted)
                ]
        return entries, events

    def _vetted(self, message: Message, sender: Sender, reading: Reading) -> Reading:
        """A message in the journal means nothing unless its sender is the program it names."""
        if reading.parser and reading.parser.trusts(*sender):
            return reading
        # The agent's own messages name the attackers that it blocks.
        if sender.uid not in (0, os.getuid()):
            self._impostors.note(message)
        return Reading(reading.at)

    def _client(self, reading: Reading, detected: list[str]) -> str | None:
        fields = reading.matches[0].fields if reading.matches else reading.fields
        if "address" not in fields:
            return None
        client, claimed = self._proxies.client(fields["address"], fields.get("forwarded", ""))
        if client:
            served = fields.get("status", "").startswith(("2", "304"))
            offending = detected.count(SIGN_IN) < len(detected)
            agent = fields.get("agent", "")
            self._proxies.note(client, claimed, agent, served=served, offending=offending)
        return client

    def _counted(
        self, log: str, message: Message, reading: Reading, client: str, times: int
    ) -> list[Match]:
        if reading.fields.get("status") == "401":
            self._challenged[_request_key(client, reading.fields)] = None
        counted = []
        for match in reading.matches:
            if match.detection.event != IGNORE or match.detection.cancels:
                for _ in range(min(times * _times(match.fields), MAX_REPEATS)):
                    if self._counts(log, message.pid, match, client, reading.at):
                        counted.append(match)
        return counted

    def _counts(self, log: str, pid: str, match: Match, client: str, at: float) -> bool:
        detection, definition, fields = match.detection, match.parser.definition, match.fields
        user = fields.get("user", "")[:MAX_DETAIL]
        if detection.cancels:
            self._tallies.cancel(match, client)
        if detection.event == IGNORE:
            return False
        if detection.stage:
            return not sshd.may_be_cut(user) and self._connections.is_new(
                detection.stage, client, pid, fields.get("port")
            )
        if detection.after_challenge and _request_key(client, fields) not in self._challenged:
            return False
        if not self._tallies.counts(match, client, at):
            return False
        is_http = definition.service == "http"
        if is_http and not self._requests.is_new((detection.event, client), log, at):
            return False
        if definition.stored_passwords and detection.event == SIGN_IN:
            return self._accounts.is_notable_sign_in(client, user, at)
        if definition.stored_passwords and detection.event == BRUTE_FORCE:
            return self._accounts.is_guess(client, user, at)
        return True

    def _event(self, match: Match, client: str, at: float, event_id: str) -> AgentEvent:
        detection, service = match.detection, match.parser.definition.service
        # Rules block what is under sourceIp, so only an attacker goes there.
        key = "clientIp" if detection.event == SIGN_IN else "sourceIp"
        if key == "sourceIp" and service == "http" and self._proxies.is_unnamed_proxy(client):
            key, self.unnamed_proxy = "proxyIp", client
        details = {key: client, "service": service}
        if detection.event in (BRUTE_FORCE, SIGN_IN) or "user" in match.fields:
            details["user"] = match.fields.get("user", "")[:MAX_DETAIL]
        if detection.name:
            details["detection"] = detection.name
        if "page" in match.fields:  # without the query, which may hold a visitor's secrets
            details["path"] = match.fields.get("path", "").partition("?")[0][:MAX_DETAIL]
        severity = "low" if detection.event == SIGN_IN else detection.severity
        return AgentEvent(
            detection.event, severity, details, Timestamp.of(max(at, 0)), event_id=event_id
        )


def _unfolded(message: Message) -> tuple[Message, int]:
    """rsyslog folds a run of equal messages into one."""
    if found := _REPEATED.fullmatch(message.text):
        return message._replace(text=found["text"]), min(int(found["times"]), MAX_REPEATS)
    return message, 1


def _events_in(reading: Reading) -> list[str]:
    return [each.detection.event for each in reading.matches if each.detection.event != IGNORE]


def _times(fields: Fields) -> int:
    times = fields.get("times", "")
    return int(times[:9]) if times.isdecimal() else 1


def _request_key(client: str, fields: Fields) -> int:
    return hash((client, fields.get("method"), fields.get("host"), fields.get("path")))


def _entry(log: str, message: Message, reading: Reading, client: str | None) -> Entry:
    parser = reading.parser
    program = message.program or (parser.name if parser else "")
    if parser and parser.definition.web:
        get = reading.fields.get
        fields = {
            "method": get("method", ""),
            "path": get("path", ""),
            "status": get("status", ""),
            "agent": get("agent", ""),
            "referer": get("referer", ""),
            "host": get("host", ""),
            "user": get("user", ""),
        }
        return Entry(message.id, reading.at, log, "web", program, message.text, client, fields)
    return Entry(message.id, reading.at, log, "syslog", program, message.text, client, {})
