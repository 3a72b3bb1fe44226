import asyncio
from functools import partial

from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.marked.visibility import View, ceiling_of, reader
from vedette_intel.intake.imports import store, undo
from vedette_intel.intake.imports.importer import Chunk, Importer, count_new, store_chunks
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.intake.imports.upload import Upload, receive
from vedette_intel.model.report import Reporter
from vedette_intel.settings import IntelSettings
from vedette_runtime.errors import Conflict, LimitReached, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import Import, ImportDetail, ImportOptions, ImportResult, Undone
from vedette_schema.markings import TLPS
from vedette_schema.wire import Collection, Name

routes = Routes("Imports")
_MAX_WARNINGS = 20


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
    body, reporter = call.chunks(settings.max_import_bytes), Reporter.of(call.caller)
    async with (
        receive(body, query, settings) as upload,
        call.while_connected(),
        importer.queue.place(call.tenant),
    ):
        survey = await importer.survey(upload)
        result = survey.result
        if query.dry_run:
            chunks = importer.chunks(upload, survey, reporter, "")
            result.new = await count_new(reader(call), chunks)
            result.warnings.append("This was a dry run: nothing was stored.")
        else:
            result.id = import_id = await _begin(call, query, upload, survey, settings.max_imports)
            chunks = importer.chunks(upload, survey, reporter, import_id)
            new_clear: list[int] = []
            try:
                commit = partial(_commit, call, recorder, survey, new_clear)
                await store_chunks(chunks, commit)
            finally:  # an interrupted import is listed with what it has stored
                await store.finish(call.db, import_id, result.new, sum(new_clear))
    result.updated = result.received - result.new
    return result


async def _begin(call: Call, query: ImportQuery, upload: Upload, survey: Survey, most: int) -> str:
    key, now = call.caller.credential, call.now
    new = Import(
        id=new_id("import"),
        org_id=key.org_id,
        name=query.name or f"{query.source} {await asyncio.to_thread(upload.digest)}",
        source=query.source,
        tlp=TLPS[survey.tlp],
        reporter=Reporter.of(call.caller).id,
        created_by=key.name,
        created_at=now,
        updated_at=now,
        values=0,
        new=0,
    )
    async with call.db.transaction() as tx:
        if survey.has_clear:
            note = f"{survey.received_clear} indicators from {query.source}"
            call.audit(tx, "create", "import", note)
        if survey.tlp:
            marked = survey.result.received - survey.received_clear
            note = f"{marked} marked indicators from {query.source}"
            call.audit(tx, "create", "import", note, marked=True)
        import_id = await store.begin(tx, new, has_clear=survey.has_clear)
        if import_id == new.id and await store.count(tx, new.org_id) > most:
            raise LimitReached(most, "imports", "Undo one, or add to one by its name.")
        return import_id


async def _commit(
    call: Call, recorder: ReportRecorder, survey: Survey, new_clear: list[int], chunk: Chunk
) -> None:
    """Counts what is new to the caller in the result, and to outsiders in `new_clear`."""
    result = survey.result
    unknown, org_id, import_id = chunk.counted, call.caller.org.id, str(result.id)
    if isinstance(db := reader(call), View) or any(claim.tlp for _, claim in chunk.stated):
        unknown = set(await indicators.unknown_among(db, list(unknown)))
    async with call.db.transaction() as tx:
        if not await store.hold(tx, import_id, has_clear=survey.has_clear):
            raise Conflict("This import was undone while it ran.")
        revision = await recorder.claims.add(tx, chunk.stated, chunk.withdrawals, import_id)
    for value in revision.unheeded[: max(_MAX_WARNINGS - len(result.warnings), 0)]:
        result.warnings.append(
            f"{value[:200]} stays as an earlier, clear version has it: others must not learn of "
            "the marked one. Retract the value to delist it."
        )
    new_clear.append(len(chunk.counted_clear & {c.after.id for c in revision.shared if c.is_new}))
    seen = revision.seen(org_id, ceiling_of(call))
    new = sum(all(change.is_new for change in seen.get(each, ())) for each in unknown)
    result.new = min(result.new + new, result.received)


def _scope(call: Call) -> store.Scope:
    """A reporter key is often handed to others, so it sees only its own imports."""
    own = Reporter.of(call.caller)
    reporter = None if call.caller.may("analyst") else own.id
    return store.Scope(call.scope(), reporter, own.org_id, own.id, ceiling_of(call))


async def _find(call: Call, import_id: str) -> store.Known:
    if found := await store.get(call.db, _scope(call), import_id):
        return found
    raise NotFound("No such import.")


@routes.get("/api/imports", allow="reporter", rate="list")
async def list_imports(call: Call, query: Paged) -> Collection[Import]:
    """List imports, the latest first: a reporter key's own, or an analyst's organisation's."""
    return await store.page(call.db, _scope(call), query.window)


@routes.get("/api/imports/{id}", allow="reporter", rate="list")
async def get_import(call: Call, id: str, recorder: ReportRecorder) -> ImportDetail:
    """Show an import, and what undoing it would take off the lists."""
    found = await _find(call, id)
    ceiling = ceiling_of(call) if found.org_id == call.caller.org.id else 0
    return await undo.foresee(call.db, recorder.claims, found, ceiling)


@routes.delete("/api/imports/{id}", allow="reporter", rate="write")
async def undo_import(call: Call, id: str, recorder: ReportRecorder) -> Undone:
    """Undo an import, as if it had never happened. Repeat one that was interrupted."""
    doomed = await _find(call, id)
    note = f"{doomed.id}: {doomed.name}"
    async with call.db.transaction() as tx:
        marked = not await store.has_clear_part(tx, doomed.id)
        call.audit(tx, "delete", "imports", note, doomed.org_id, marked=marked)
    ceiling = ceiling_of(call) if doomed.org_id == call.caller.org.id else 0
    return await undo.undo(call.db, recorder.claims, doomed, ceiling)
