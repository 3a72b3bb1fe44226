"""Intel's routes."""

import io
from collections.abc import Iterable, Iterator
from typing import IO, Literal

from vedette_client.connection import Routes, segment, unwrap
from vedette_client.uploads import FileBody
from vedette_schema.feeds import Family, FeedPage, FeedType, ListException, RuleSummary, RuleText
from vedette_schema.intel import (
    Annotation,
    AnnotationKind,
    Category,
    CreatedOverride,
    DateOrder,
    Import,
    ImportDetail,
    ImportFormat,
    ImportResult,
    Lookup,
    NewAnnotations,
    NewOverride,
    Override,
    PastedText,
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


class Intel(Routes):
    def submit(self, threats: Iterable[Threat]) -> Submitted:
        """Store up to 100 threats, all or none."""
        return self._api.post("/api/threats", ThreatBatch(list(threats)), Submitted, repeat="keyed")

    def report_trap(self, report: TrapReport, *, idempotency_key: str | None = None) -> TrapResult:
        """Repeating it with the same `idempotency_key`, even after a restart, counts it once."""
        return self._api.post(
            "/api/trap-intel", report, TrapResult, repeat="keyed", key=idempotency_key
        )

    def lookup(self, value: str, *, explain: bool = False) -> Lookup:
        query = {"explain": "true" if explain else None}
        return self._api.get(f"/api/iocs/{segment(value)}", Lookup, query)

    def lookup_text(self, text: str) -> list[Lookup]:
        """Send a text to intel, which finds the indicators in it and looks them up."""
        return self._api.post(
            "/api/iocs/extract", PastedText(text), list[Lookup], repeat="harmless"
        )

    def annotate(self, new: NewAnnotations) -> list[Annotation]:
        """Add tags or a note to a stored value. One that it already has is not added again."""
        return self._api.post("/api/annotations", new, list[Annotation], repeat="harmless")

    def annotations(
        self, value: str | None = None, *, kind: AnnotationKind | None = None
    ) -> Iterator[Annotation]:
        return self._api.get_all("/api/annotations", Annotation, {"value": value, "kind": kind})

    def delete_annotation(self, annotation_id: str) -> None:
        self._api.delete(f"/api/annotations/{segment(annotation_id)}")

    def allow(self, entry: NewOverride) -> CreatedOverride:
        """Allowlist a value. A very wide one needs a `NewAllowlistEntry` with `confirm`."""
        return self._api.post(
            "/api/allowlist", entry, CreatedOverride, repeat="never", patient=True
        )

    def allowlist(self, *, org_id: str | None = None) -> Iterator[Override]:
        return self._api.get_all("/api/allowlist", Override, {"org_id": org_id})

    def disallow(self, entry_id: str) -> None:
        self._api.delete(f"/api/allowlist/{segment(entry_id)}", patient=True)

    def retract(self, retraction: Retraction) -> Retracted:
        return self._api.post(
            "/api/retractions", retraction, Retracted, repeat="never", patient=True
        )

    def changes(self, cursor: str | None = None, *, limit: int | None = None) -> FeedPage:
        """One page of the change feed. After a 410, start again with no cursor and an empty set."""
        return self._api.get("/api/feeds/iocs", FeedPage, {"cursor": cursor, "limit": limit})

    def list_rules(self) -> list[RuleSummary]:
        return list(self._api.get_all("/api/rules", RuleSummary))

    def put_rule(self, family: Family, rule_id: str, rule: RuleText) -> RuleSummary:
        path = f"/api/rules/{family}/{segment(rule_id)}"
        return unwrap(self._api.send("PUT", path, repeat="harmless", body=rule), RuleSummary)

    def delete_rule(self, family: Family, rule_id: str) -> None:
        self._api.delete(f"/api/rules/{family}/{segment(rule_id)}")

    def blocklist(
        self,
        kind: Literal["ip", "domain", "hash", "url"] = "ip",
        *,
        max_reputation: int | None = None,
        category: Category | None = None,
        limit: int | None = None,
    ) -> list[str]:
        """The listed values, worst first."""
        response = self._api.send(
            "GET",
            f"/api/feeds/{kind}-blocklist",
            repeat="harmless",
            query={"minReputation": max_reputation, "category": category, "limit": limit},
        )
        return [line for line in response.text.split("\n") if line and not line.startswith("#")]

    def blocklist_rows(self, kind: FeedType) -> list[str]:
        """The lines of a blocklist in the format `csv`, without the heading."""
        path, query = f"/api/feeds/{kind}-blocklist", {"format": "csv"}
        response = self._api.send("GET", path, repeat="harmless", query=query, patient=True)
        return response.content.decode().splitlines()[1:]

    def list_exceptions(self) -> list[ListException]:
        """Digests of the protected domains, URLs and mailboxes that lie under a listed value."""
        return self._api.get("/api/feeds/exceptions", list[ListException])

    def import_file(
        self,
        content: bytes | IO[bytes],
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
        """Import bytes, or the rest of a file that can seek, and wait as long as intel takes.

        The same `name` from the same reporter adds to the same import, which is undone as one.
        """
        body = FileBody(io.BytesIO(content) if isinstance(content, bytes) else content)
        response = self._api.send(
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
            body=body,
            # The length lets intel tell a whole file from one that was cut off before its banner.
            headers={"Content-Type": "application/octet-stream", "Content-Length": str(len(body))},
            patient=True,
        )
        return unwrap(response, ImportResult)

    def list_imports(self) -> Iterator[Import]:
        return self._api.get_all("/api/imports", Import)

    def get_import(self, import_id: str) -> ImportDetail:
        """The import, with what undoing it would delist."""
        path = f"/api/imports/{segment(import_id)}"
        response = self._api.send("GET", path, repeat="harmless", patient=True)
        return unwrap(response, ImportDetail)

    def undo_import(self, import_id: str) -> Undone:
        path = f"/api/imports/{segment(import_id)}"
        return unwrap(self._api.delete(path, patient=True), Undone)
