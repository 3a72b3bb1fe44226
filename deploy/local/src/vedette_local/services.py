"""The services and the console as child processes, and their readiness and liveness checks."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

import httpx

from vedette_local.child import Child


def _ask(url: str) -> httpx.Response:
    # These are our own children, and a user's own certificate need not name this address.
    return httpx.get(url, verify=False, trust_env=False, timeout=3)


def _timeout_symptom(url: str) -> str | None:
    try:
        _ask(url)
    except httpx.HTTPError as error:
        return "it does not answer" if isinstance(error, httpx.TimeoutException) else None
    return None


class Console:
    def __init__(self, url: str, logs: Path, **settings: object) -> None:
        """`settings` are those of `vedette_local.console.Server`."""
        self.url = url
        command = [sys.executable, "-Pm", "vedette_local.console", json.dumps(settings)]
        self.child = Child("console", command, logs)

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            try:
                return _ask(self.url).is_success
            except httpx.TransportError:
                return False

        self.child.wait_until(ready)

    def symptom(self) -> str | None:
        return _timeout_symptom(self.url)


class Service:
    def __init__(self, name: str, url: str, environment: Mapping[str, str], logs: Path) -> None:
        self.url = url
        self.environment = environment
        self._name = name
        self._logs = logs
        self.child = self.command(name, "serve")

    def command(self, log_name: str, *arguments: str) -> Child:
        # -P keeps files in the user's working folder from shadowing our modules.
        command = [sys.executable, "-Pm", f"vedette_{self._name}", *arguments]
        return Child(log_name, command, self._logs, self.environment)

    def wait_until_ready(self, http: httpx.Client) -> None:
        def ready() -> bool:
            answer = self._get(http, "/ready")
            return answer.is_success and answer.json()["data"]["bus"] == "connected"

        self.child.wait_until(ready)

    def symptom(self) -> str | None:
        """`/health` needs no other part, so a service is not blamed for the database's fault."""
        return _timeout_symptom(f"{self.url}/health")

    def finds_bus_stalled(self) -> bool:
        try:
            answer = _ask(f"{self.url}/ready")
        except httpx.HTTPError:
            return False
        return answer.is_success and answer.json()["data"]["bus"] == "stalled"

    def wait_until_it_accepts(self, token: str, http: httpx.Client) -> None:
        self.child.wait_until(lambda: self._present(token, http).is_success)

    def refuses(self, token: str, http: httpx.Client) -> bool:
        return self._present(token, http).status_code in (401, 403)

    def _present(self, token: str, http: httpx.Client) -> httpx.Response:
        return self._get(http, "/api/audit-log?limit=1", {"Authorization": f"Bearer {token}"})

    def _get(
        self, http: httpx.Client, path: str, headers: Mapping[str, str] | None = None
    ) -> httpx.Response:
        try:
            return http.get(self.url + path, headers=headers)
        except httpx.TransportError:
            return httpx.Response(503)
