from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.intake.imports import store, undo, visibility
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.run import ImportRun
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.settings import IntelSettings
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import Import, ImportDetail, ImportOptions, ImportResult, Undone
from vedette_schema.wire import Collection, Name

routes = Routes("Imports")


class ImportQuery(ImportOptions):
    name: Name | None = None
    dry_run: bool = False


@routes.post("/api/import", allow="reporter", rate="write", status=201, consumes="*/*")
async def import_file(
    call: Call,
    query: ImportQuery,
    importer: Importer,
    recorder: ReportRecorder,
    settings: IntelSettings,
) -> ImportResult:
    """Import a file, sent as the body. The same `name` adds to the same import, and renews it.

    Limits are checked first, and then it commits in chunks: repeat one that was interrupted.
    """
    call.require_trust("import")
    body = call.chunks(settings.max_import_bytes)
    async with (
        importer.spool.receive(call.tenant, body) as file,
        call.while_connected(),
        importer.queue.place(call.tenant),
    ):
        upload = Upload(file, query, settings)
        run = ImportRun(call, importer, upload, await importer.survey(upload))
        if query.dry_run:
            return await run.preview()
        return await run.store(recorder, query.name, settings.max_imports)


@routes.get("/api/imports", allow="reporter", rate="list")
async def list_imports(call: Call, query: Paged) -> Collection[Import]:
    """List imports, the latest first: a reporter key's own, or an analyst's organisation's."""
    return await store.page(call.db, visibility.scope(call), query.window)


@routes.get("/api/imports/{id}", allow="reporter", rate="list")
async def get_import(call: Call, id: str, recorder: ReportRecorder) -> ImportDetail:
    """Show an import, and what undoing it would take off the lists."""
    found = await visibility.find(call, id)
    return await undo.foresee(call.db, recorder.claims, found, visibility.ceiling(call, found))


@routes.delete("/api/imports/{id}", allow="reporter", rate="write")
async def undo_import(call: Call, id: str, recorder: ReportRecorder) -> Undone:
    """Undo an import, as if it had never happened. Repeat one that was interrupted."""
    doomed = await visibility.find(call, id)
    note = f"{doomed.id}: {doomed.name}"
    async with call.db.transaction() as tx:
        marked = not await store.has_clear_part(tx, doomed.id)
        call.audit(tx, "delete", "imports", note, doomed.org_id, marked=marked)
    return await undo.undo(call.db, recorder.claims, doomed, visibility.ceiling(call, doomed))
