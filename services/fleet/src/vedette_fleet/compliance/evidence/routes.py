import asyncio

from vedette_fleet.compliance.evidence import keys, page, reports, store
from vedette_fleet.settings import FleetSettings
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Paged, PagedInOrg
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.evidence import EvidenceKey, EvidenceRequest, EvidenceSummary
from vedette_schema.signing import public_key
from vedette_schema.wire import Collection

routes = Routes("Evidence")
_FILE = "application/octet-stream"


@routes.post("/api/evidence", allow="admin", rate="write", status=201, idempotent=True, queued=True)
async def create_evidence(
    call: Call, body: EvidenceRequest, settings: FleetSettings
) -> EvidenceSummary:
    """Make, sign and keep a report of a period. Needs the tier pro."""
    org = await call.acting_for(body.org_id)
    call.require_tier("pro", "Signed evidence", org)
    return await call.once(
        EvidenceSummary, lambda tx: reports.create(tx, call, org, body, settings)
    )


@routes.get("/api/evidence", allow="admin", rate="list")
async def list_evidence(call: Call, query: PagedInOrg) -> Collection[EvidenceSummary]:
    """List reports, newest first."""
    return await store.page(call.db, call.scope(query.org_id), query.window)


@routes.get("/api/evidence/keys", allow="viewer", rate="list")
async def list_evidence_keys(
    call: Call, query: Paged, settings: FleetSettings
) -> Collection[EvidenceKey]:
    """List the public keys, newest first. Earlier ones verify earlier reports."""
    async with call.db.transaction() as tx:
        found = await keys.published(tx, settings)
    window = query.window
    return window.of(found[window.skip :][: window.limit], len(found))


@routes.post("/api/evidence/keys", allow="operator", rate="write", status=201)
async def rotate_evidence_key(call: Call, settings: FleetSettings) -> EvidenceKey:
    """Sign with a new key from now on."""
    async with call.db.transaction() as tx:
        key = public_key(await keys.rotate(tx, settings))
        call.audit(tx, "create", "evidence/keys", key)
        return EvidenceKey(key, tx.now, current=True)


@routes.get("/api/evidence/{id}", allow="admin", rate="list", produces=_FILE)
async def get_evidence(call: Call, id: str) -> Reply:
    """Download a report's signed file, byte for byte."""
    report = await _find(call, id)
    saving = {"content-disposition": f'attachment; filename="{report.id}.signed"'}
    return Reply(report.file, _FILE, headers=saving)


@routes.get("/api/evidence/{id}/html", allow="admin", rate="list", produces="text/html")
async def print_evidence(call: Call, id: str) -> Reply:
    """Show a report as one printable page."""
    html = await asyncio.to_thread(page.render, await _find(call, id))
    policy = {"content-security-policy": f"{page.POLICY}; frame-ancestors 'none'"}
    return Reply(html, "text/html; charset=utf-8", headers=policy)


async def _find(call: Call, report_id: str) -> store.StoredReport:
    if report := await store.get(call.db, report_id, call.scope()):
        return report
    raise NotFound("No such report.")
