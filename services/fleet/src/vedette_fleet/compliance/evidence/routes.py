import asyncio

from litestar import Response, Router, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.entitlements import require_tier
from vedette_fleet.compliance.evidence import keys, page, reports, store
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import acting_for
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged, PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.evidence import EvidenceKey, EvidenceRequest, EvidenceSummary
from vedette_schema.signing import public_key
from vedette_schema.wire import Collection, Success

_FILE = "application/octet-stream"


@post(
    "/api/evidence",
    guards=[requires("admin")],
    opt={"rate": "write", "idempotent": True, "queued": True},
)
async def create_evidence(
    call: NamedDependency[Call],
    data: JSONBody[EvidenceRequest],
    settings: NamedDependency[FleetSettings],
) -> Success[EvidenceSummary]:
    """Make, sign and keep a report of a period. Needs the tier pro."""
    org = await acting_for(call, data.org_id)
    require_tier(call, "pro", "Signed evidence", org)
    return success(
        await call.once(EvidenceSummary, lambda tx: reports.create(tx, call, org, data, settings))
    )


@get(
    "/api/evidence",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_evidence(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[EvidenceSummary]:
    """List reports, newest first."""
    return await store.page(call.db, call.scope(params.org_id), params.window)


@get(
    "/api/evidence/keys",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(Paged)},
)
async def list_evidence_keys(
    call: NamedDependency[Call],
    params: NamedDependency[Paged],
    settings: NamedDependency[FleetSettings],
) -> Collection[EvidenceKey]:
    """List the public keys, newest first. Earlier ones verify earlier reports."""
    async with call.db.transaction() as tx:
        found = await keys.published(tx, settings)
    window = params.window
    return window.of(found[window.skip :][: window.limit], len(found))


@post("/api/evidence/keys", guards=[requires("operator")], opt={"rate": "write"})
async def rotate_evidence_key(
    call: NamedDependency[Call], settings: NamedDependency[FleetSettings]
) -> Success[EvidenceKey]:
    """Sign with a new key from now on."""
    async with call.db.transaction() as tx:
        key = public_key(await keys.rotate(tx, settings))
        call.audit(tx, "create", "evidence/keys", key)
        return success(EvidenceKey(key, tx.now, current=True))


@get("/api/evidence/{id:str}", guards=[requires("admin")], opt={"rate": "list"}, media_type=_FILE)
async def get_evidence(call: NamedDependency[Call], id: FromPath[str]) -> Response[bytes]:
    """Download a report's signed file, byte for byte."""
    report = await _find(call, id)
    saving = {"content-disposition": f'attachment; filename="{report.id}.signed"'}
    return Response(report.file, headers=saving)


@get(
    "/api/evidence/{id:str}/html",
    guards=[requires("admin")],
    opt={"rate": "list"},
    media_type="text/html",
)
async def print_evidence(call: NamedDependency[Call], id: FromPath[str]) -> Response[bytes]:
    """Show a report as one printable page."""
    html = await asyncio.to_thread(page.render, await _find(call, id))
    policy = {"content-security-policy": f"{page.POLICY}; frame-ancestors 'none'"}
    return Response(html, headers=policy)


async def _find(call: Call, report_id: str) -> store.StoredReport:
    if report := await store.get(call.db, report_id, call.scope()):
        return report
    raise NotFound("No such report.")


router = Router(
    "/",
    tags=["Evidence"],
    route_handlers=[
        create_evidence,
        list_evidence,
        list_evidence_keys,
        rotate_evidence_key,
        get_evidence,
        print_evidence,
    ],
)
