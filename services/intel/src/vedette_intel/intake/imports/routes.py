from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath

from vedette_domain.entitlements import require_trust
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.intake.imports import store, undo, visibility
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.run import ImportRun
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.settings import IntelSettings
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.intel import Import, ImportDetail, ImportOptions, ImportResult, Undone
from vedette_schema.wire import Collection, Name, Success


class ImportQuery(ImportOptions):
    name: Name | None = None
    dry_run: bool = False


@post(
    "/api/import",
    guards=[requires("reporter")],
    opt={"rate": "write", "consumes": "application/octet-stream"},
    dependencies={"params": provide_query(ImportQuery)},
)
async def import_file(
    call: NamedDependency[Call],
    params: NamedDependency[ImportQuery],
    importer: NamedDependency[Importer],
    recorder: NamedDependency[ReportRecorder],
    settings: NamedDependency[IntelSettings],
) -> Success[ImportResult]:
    """Import a file, sent as the body. The same `name` adds to the same import, and renews it.

    Limits are checked first, and then it commits in chunks: repeat one that was interrupted.
    """
    require_trust(call, "import")
    if call.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Invalid("Send the file as the body and not in a form: curl --data-binary @FILE")
    body = call.chunks(settings.max_import_bytes)
    async with (
        importer.spool.receive(call.tenant, body) as file,
        call.in_queue(importer.queue),
    ):
        name = f"{params.name or ''} {params.source}"
        upload = Upload(file, params, settings, web_pages=True, name=name)
        run = ImportRun(call, importer, upload, await importer.survey(upload))
        if params.dry_run:
            return success(await run.preview())
        return success(await run.store(recorder, params.name, settings.max_imports))


@get(
    "/api/imports",
    guards=[requires("reporter")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(Paged)},
)
async def list_imports(
    call: NamedDependency[Call], params: NamedDependency[Paged]
) -> Collection[Import]:
    """List imports, the latest first: a reporter key's own, or an analyst's organisation's."""
    return await store.page(call.db, visibility.scope(call), params.window)


@get("/api/imports/{id:str}", guards=[requires("reporter")], opt={"rate": "list"})
async def get_import(
    call: NamedDependency[Call], id: FromPath[str], recorder: NamedDependency[ReportRecorder]
) -> Success[ImportDetail]:
    """Show an import, and what undoing it would take off the lists."""
    found = await visibility.find(call, id)
    return success(
        await undo.foresee(call.db, recorder.claims, found, visibility.ceiling(call, found))
    )


@delete(
    "/api/imports/{id:str}", guards=[requires("reporter")], opt={"rate": "write"}, status_code=200
)
async def undo_import(
    call: NamedDependency[Call], id: FromPath[str], recorder: NamedDependency[ReportRecorder]
) -> Success[Undone]:
    """Undo an import, as if it had never happened. Repeat one that was interrupted."""
    doomed = await visibility.find(call, id)
    note = f"{doomed.id}: {doomed.name}"
    async with call.db.transaction() as tx:
        marked = not await store.has_clear_part(tx, doomed.id)
        call.audit(tx, "delete", "imports", note, doomed.org_id, marked=marked)
    return success(
        await undo.undo(call.db, recorder.claims, doomed, visibility.ceiling(call, doomed))
    )


router = Router(
    "/", tags=["Imports"], route_handlers=[import_file, list_imports, get_import, undo_import]
)
