from functools import partial

from vedette_intel.imports.importing import Importer
from vedette_intel.imports.upload import receive
from vedette_intel.reports.report import Reporter
from vedette_intel.settings import IntelSettings
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import ImportOptions, ImportResult

routes = Routes("Imports")


class ImportQuery(ImportOptions):
    dry_run: bool = False


@routes.post("/api/import", allow="reporter", rate="write", status=201, consumes="*/*")
async def import_file(
    call: Call, query: ImportQuery, importer: Importer, settings: IntelSettings
) -> ImportResult:
    """Import a file, sent as the body. Importing it again renews its evidence.

    Limits are checked first, and then it commits in chunks: repeat one that was interrupted.
    """
    call.require_trust("import")
    body = call.chunks(settings.max_import_bytes)
    async with receive(body, query, settings) as upload, importer.turn:
        result = (await importer.survey(upload)).result
        chunks = importer.reports(upload, query, Reporter.of(call.caller))
        if query.dry_run:
            result.new = await importer.count_new(chunks)
            result.warnings.append("This was a dry run: nothing was stored.")
        else:
            note = f"{result.received} indicators from {query.source}"
            audit = partial(call.audit, action="create", resource="import", details=note)
            result.new = await importer.store(chunks, audit)
    result.updated = result.received - result.new
    return result
