from collections.abc import AsyncIterator

from litestar import Router, get
from litestar.di import NamedDependency
from litestar.response import Stream

from vedette_intel.feeds.exports import misp, spreadsheet, stix
from vedette_intel.feeds.exports.documents import is_actionable
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.search import store
from vedette_intel.indicators.search.query import Search
from vedette_intel.model.record import Record
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_schema.intel import Ioc
from vedette_schema.search import ExportFormat, IocFilter
from vedette_schema.wire import encode

_FILES: dict[ExportFormat, tuple[str, str]] = {
    "jsonl": ("application/x-ndjson", "jsonl"),
    "csv": ("text/csv", "csv"),
    "stix": ("application/json", "stix.json"),
    "misp": ("application/json", "misp.json"),
}


class ExportQuery(IocFilter):
    format: ExportFormat = "jsonl"


@get(
    "/api/iocs/export",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(ExportQuery)},
    media_type=_FILES["jsonl"][0],
)
async def export_iocs(
    call: NamedDependency[Call],
    params: NamedDependency[ExportQuery],
    lookups: NamedDependency[Lookups],
) -> Stream:
    """Stream every indicator that the filters of `/api/iocs` match, each with its marking.

    The file is JSON lines, CSV, a STIX 2.1 bundle or a MISP event. `campaign` exports one campaign.
    """
    search = Search.of(call, params)
    batches = store.batches(search)
    # Until the first batch is read, a failure can still be answered with its status.
    records = _in_turn(call, await anext(batches, None), batches)
    rows = (await _rows(each, lookups, search, call.trusted) async for each in records)
    match params.format:
        case "jsonl":
            body = _json_lines(rows)
        case "csv":
            body = spreadsheet.write(rows)
        case "stix":
            body = stix.bundle(records, search.now, await store.campaign_name(search))
        case "misp":
            body = misp.event(records, search.now, await store.campaign_name(search))
    media_type, ending = _FILES[params.format]
    headers = {
        "Content-Disposition": f'attachment; filename="indicators.{ending}"',
        "Cache-Control": "no-store",
    }
    return Stream(body, media_type=media_type, headers=headers)


async def _in_turn(
    call: Call, batch: list[Record] | None, rest: AsyncIterator[list[Record]]
) -> AsyncIterator[list[Record]]:
    """Read each batch in the organisation's turn. A slow receiver holds no place in the queue."""
    while batch:
        yield batch
        async with call.runtime.queries.place(call.tenant):
            batch = await anext(rest, None)


async def _rows(
    records: list[Record], lookups: Lookups, search: Search, trusted: bool
) -> list[Ioc]:
    """An import skips a row that is not listed, so one that only TLP:RED holds back says it is."""
    rows = await lookups.as_rows(records, trusted, search.db)
    for row, record in zip(rows, records, strict=True):
        row.listed = row.listed or is_actionable(record, search.now)
    return rows


async def _json_lines(batches: AsyncIterator[list[Ioc]]) -> AsyncIterator[bytes]:
    async for batch in batches:
        yield b"".join(encode(each) + b"\n" for each in batch)


router = Router("/", tags=["Indicators"], route_handlers=[export_iocs])
