"""A fail2ban action that reports each ban to Vedette.

docs/guides/administrator/consumers.md has the recipe.

It is a Python action, so no shell sees the address or the jail's name, and no command line
holds the key.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from fail2ban.server.actions import ActionBase

TIMEOUT_SECONDS = 10


class Action(ActionBase):
    def __init__(
        self,
        jail: Any,
        name: str,
        url: str,
        keyfile: str = "/etc/fail2ban/vedette.key",
        category: str = "bruteforce",
        severity: str = "medium",
    ) -> None:
        super().__init__(jail, name)
        self._url = f"{url.rstrip('/')}/api/threats"
        self._keyfile = Path(keyfile)
        self._threat = {
            "type": "ip",
            "source": "fail2ban",
            "category": category,
            "severity": severity,
            "metadata": {"jail": jail.name},
        }

    def ban(self, info: Mapping[str, Any]) -> None:
        # A restart repeats the bans that still hold, and those are no new evidence.
        if info.get("restored"):
            return
        body = json.dumps({"threats": [{**self._threat, "value": str(info["ip"])}]})
        request = Request(self._url, body.encode(), {"Content-Type": "application/json"})
        key = self._keyfile.read_text().strip()
        request.add_unredirected_header("Authorization", f"Bearer {key}")
        urlopen(request, timeout=TIMEOUT_SECONDS).close()
