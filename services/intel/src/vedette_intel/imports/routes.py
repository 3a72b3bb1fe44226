from vedette_intel.imports.importing import ImportOptions, import_body
from vedette_intel.reports.ledger import Ledger
from vedette_intel.settings import IntelSettings
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import ImportResult

routes = Routes("Imports")


@routes.post("/api/import", allow="reporter", rate="write", status=201, consumes="*/*")
async def import_file(
    call: Call, query: ImportOptions, ledger: Ledger, settings: IntelSettings
) -> ImportResult:
    """Import a file, sent as the body. Importing it again renews its evidence."""
    call.require_trust("import")
    return await import_body(call, query, ledger, settings.max_import_bytes)
