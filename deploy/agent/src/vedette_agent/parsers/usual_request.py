"""A short cut for the lines that a busy host has most of."""

import re

from vedette_agent.parsers.parser import Fields, Parser, add_decoded

# No part can give back what it took, so the time is linear, as RE2's is.
_QUOTED = r'"([^"\\\n]*+)"'
_USUAL = re.compile(
    r"([0-9A-Fa-f:.]++) - - \[(\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4})\] "
    r'"([A-Z]++) (/[^"\\\s]*+) HTTP/[\d.]++" (\d{3}) \d++ '
    rf"{_QUOTED} {_QUOTED}(?: {_QUOTED})?",
    re.ASCII,
)


class UsualRequest(Parser):
    """Takes those lines of the combined format that have no user, host or escape.

    It gives the same fields as the built-in web-access, and no other built-in format takes such a
    line. RE2 needs ten times as long to find so many groups.
    """

    def parse(self, text: str) -> Fields | None:
        if not (found := _USUAL.fullmatch(text)):
            return None
        address, time, method, path, status, referer, agent, forwarded = found.groups("-")
        fields = {
            "text": text,
            "address": address,
            "time": time,
            "method": method,
            "path": path,
            "status": status,
        }
        if referer != "-":
            fields["referer"] = referer
        if agent != "-":
            fields["agent"] = agent
        if forwarded != "-":
            fields["forwarded"] = forwarded
        return add_decoded(fields)
