"""Intel's routes."""

from collections.abc import Iterable
from typing import Literal

from vedette_client.connection import Connection, unwrap
from vedette_client.paths import segment
from vedette_schema.intel import Category, ImportResult, Lookup, Submitted, Threat, ThreatBatch
from vedette_schema.wire import Severity


class Intel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(self, threats: Iterable[Threat]) -> Submitted:
        """Store up to 100 threats, all or none."""
        batch = ThreatBatch(list(threats))
        return self._connection.post("/api/threats", batch, Submitted, repeat="keyed")

    def lookup(self, value: str) -> Lookup:
        return self._connection.get(f"/api/iocs/{segment(value)}", Lookup)

    def blocklist(
        self,
        kind: Literal["ip", "domain", "hash", "url"] = "ip",
        *,
        max_reputation: int | None = None,
        category: Category | None = None,
        limit: int | None = None,
    ) -> list[str]:
        """The listed values, worst first."""
        response = self._connection.send(
            "GET",
            f"/api/feeds/{kind}-blocklist",
            repeat="harmless",
            query={"minReputation": max_reputation, "category": category, "limit": limit},
        )
        return [line for line in response.text.split("\n") if line and not line.startswith("#")]

    def import_file(
        self,
        content: bytes,
        *,
        source: str | None = None,
        category: Category | None = None,
        severity: Severity | None = None,
        confidence: float | None = None,
    ) -> ImportResult:
        """Import a file in one request. `vedette_client.importing` sends a large one in pieces."""
        response = self._connection.send(
            "POST",
            "/api/import",
            repeat="keyed",
            query={
                "source": source,
                "category": category,
                "severity": severity,
                "confidence": confidence,
            },
            body=content,
            headers={"Content-Type": "application/octet-stream"},
        )
        return unwrap(response, ImportResult)
