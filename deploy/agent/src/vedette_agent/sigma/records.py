"""What rules run on: a log's entry or a process's start, under Sigma's names for its fields."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from vedette_agent.findings import Entry, SeenProcess
from vedette_agent.sigma.sources import FULL_TEXT, WEB_FIELDS, Source
from vedette_schema.attacks import SUSPICIOUS_LOG

Fields = Mapping[str, str | int | None]
_NUMBER = re.compile(r"\d+")


class Record(NamedTuple):
    """A field that is empty is None, and one that could not be read is left out of `fields`.

    `type` and `details` are for the event. Matches with the same `subject` are repeats.
    """

    id: str
    at: float
    source: Source
    fields: Fields
    type: str
    details: Fields
    subject: str
    program: str = ""
    process: SeenProcess | None = None


def of_entry(entry: Entry) -> Record:
    # Not sourceIp, which would get the client blocked and shared: a visitor can match a rule just
    # by following somebody's link.
    details = {
        "log": entry.log,
        "program": entry.program,
        "line": entry.text,
        "clientIp": entry.client,
    }
    is_request = entry.kind == "web" and "path" in entry.fields
    return Record(
        id=entry.id,
        at=entry.at,
        source="web" if is_request else "syslog",
        fields=_request_fields(entry) if is_request else {FULL_TEXT: entry.text},
        type=SUSPICIOUS_LOG,
        details=details,
        subject=entry.client or without_numbers(entry.text),
        program=entry.program.lower(),
    )


def without_numbers(text: str) -> str:
    """What stays the same when a message is repeated with another time, port or process id."""
    return _NUMBER.sub("", text)


def _request_fields(entry: Entry) -> Fields:
    logged = entry.fields
    fields = {
        name: None if logged[own] in ("", "-") else logged[own]
        for name, own in WEB_FIELDS.items()
        if own in logged
    }
    if entry.client:
        fields["c-ip"] = entry.client
    fields["cs-uri-stem"] = fields["c-uri-stem"] = logged["path"].partition("?")[0]
    # A log in JSON escapes some characters, so keywords are also sought in the values themselves.
    unescaped = [each for each in logged.values() if each not in entry.text]
    return fields | {FULL_TEXT: " ".join([entry.text, *unescaped])}
