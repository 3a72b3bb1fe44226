"""Intel's routes."""

from collections.abc import Iterable, Iterator
from typing import Literal

from vedette_client.connection import Connection, unwrap
from vedette_client.paths import segment
from vedette_schema import wire
from vedette_schema.feeds import Family, FeedPage, RuleSummary, RuleText
from vedette_schema.intel import (
    Category,
    CreatedOverride,
    DateOrder,
    Import,
    ImportDetail,
    ImportFormat,
    ImportResult,
    Lookup,
    NewOverride,
    Override,
    Retracted,
    Retraction,
    Submitted,
    Threat,
    ThreatBatch,
    TrapReport,
    TrapResult,
    Undone,
)
from vedette_schema.markings import GivenTlp
from vedette_schema.wire import Severity

JSON = {"Content-Type": "application/json"}


class Intel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(self, threats: Iterable[Threat]) -> Submitted:
        """Store up to 100 threats, all or none."""
        batch = ThreatBatch(list(threats))
        return self._connection.post("/api/threats", batch, Submitted, repeat="keyed")

    def report_trap(self, report: TrapReport, *, idempotency_key: str | None = None) -> TrapResult:
        """With a key of the caller's own, it counts once even if the caller is restarted."""
        headers = JSON | ({"Idempotency-Key": idempotency_key} if idempotency_key else {})
        response = self._connection.send(
            "POST", "/api/trap-intel", repeat="keyed", body=wire.encode(report), headers=headers
        )
        return unwrap(response, TrapResult)

    def lookup(self, value: str, *, explain: bool = False) -> Lookup:
        query = {"explain": "true" if explain else None}
        return self._connection.get(f"/api/iocs/{segment(value)}", Lookup, query)

    def allow(self, entry: NewOverride) -> CreatedOverride:
        """Give a `NewAllowlistEntry` to confirm a very wide one, whose answer may take a while."""
        body = wire.encode(entry)
        response = self._connection.send(
            "POST", "/api/allowlist", repeat="never", body=body, headers=JSON, patient=True
        )
        return unwrap(response, CreatedOverride)

    def allowlist(self, *, org_id: str | None = None) -> Iterator[Override]:
        return self._connection.get_all("/api/allowlist", Override, {"org_id": org_id})

    def disallow(self, entry_id: str) -> None:
        path = f"/api/allowlist/{segment(entry_id)}"
        self._connection.send("DELETE", path, repeat="never", patient=True)

    def retract(self, retraction: Retraction) -> Retracted:
        body = wire.encode(retraction)
        response = self._connection.send(
            "POST", "/api/retractions", repeat="never", body=body, headers=JSON, patient=True
        )
        return unwrap(response, Retracted)

    def changes(self, cursor: str | None = None, *, limit: int | None = None) -> FeedPage:
        """One page of the change feed. After a 410, start again with no cursor and an empty set."""
        return self._connection.get("/api/feeds/iocs", FeedPage, {"cursor": cursor, "limit": limit})

    def list_rules(self) -> list[RuleSummary]:
        return list(self._connection.get_all("/api/rules", RuleSummary))

    def put_rule(self, family: Family, rule_id: str, rule: RuleText) -> RuleSummary:
        path = f"/api/rules/{family}/{segment(rule_id)}"
        response = self._connection.send(
            "PUT", path, repeat="harmless", body=wire.encode(rule), headers=JSON
        )
        return unwrap(response, RuleSummary)

    def delete_rule(self, family: Family, rule_id: str) -> None:
        self._connection.send("DELETE", f"/api/rules/{family}/{segment(rule_id)}", repeat="never")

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
        name: str | None = None,
        source: str | None = None,
        category: Category | None = None,
        severity: Severity | None = None,
        confidence: float | None = None,
        campaign: str | None = None,
        format: ImportFormat | None = None,
        dry_run: bool = False,
        historic: bool = True,
        tlp: GivenTlp | None = None,
        dates: DateOrder | None = None,
    ) -> ImportResult:
        """Import a file in one request. `vedette_client.importing` sends a large one in pieces.

        The same `name` from the same reporter adds to the same import, which is undone as one.
        """
        response = self._connection.send(
            "POST",
            "/api/import",
            repeat="keyed",
            query={
                "name": name,
                "source": source,
                "category": category,
                "severity": severity,
                "confidence": confidence,
                "campaign": campaign,
                "format": format,
                "dryRun": "true" if dry_run else None,
                "historic": "true" if historic else "false",
                "tlp": tlp,
                "dates": dates,
            },
            body=content,
            headers={"Content-Type": "application/octet-stream"},
        )
        return unwrap(response, ImportResult)

    def list_imports(self) -> Iterator[Import]:
        return self._connection.get_all("/api/imports", Import)

    def get_import(self, import_id: str) -> ImportDetail:
        """The import, with what undoing it would delist."""
        path = f"/api/imports/{segment(import_id)}"
        response = self._connection.send("GET", path, repeat="harmless", patient=True)
        return unwrap(response, ImportDetail)

    def undo_import(self, import_id: str) -> Undone:
        path = f"/api/imports/{segment(import_id)}"
        return unwrap(self._connection.send("DELETE", path, repeat="never", patient=True), Undone)
