import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import cast

from litestar import Response, Router, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from litestar.response import Stream
from msgspec.structs import replace

from vedette_domain.entitlements import require_tier
from vedette_intel.airgap import bundle, exporter, store
from vedette_intel.airgap.importer import BundleImporter
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators.marked.visibility import Clearance, ceiling_of
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.settings import IntelSettings
from vedette_runtime.errors import Conflict, Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema import signing
from vedette_schema.airgap import MEDIA_TYPE, AirgapStatus, BundleHead, Imported, NewBundle
from vedette_schema.markings import TLPS, rank
from vedette_schema.wire import Success

_FEATURE = "An airgap bundle"


@post(
    "/api/airgap/export",
    guards=[requires("operator")],
    opt={"rate": "feed"},
    status_code=200,
    media_type=MEDIA_TYPE,
)
async def export_bundle(
    call: NamedDependency[Call], data: JSONBody[NewBundle], settings: NamedDependency[IntelSettings]
) -> Response[bytes]:
    """Make a signed bundle of the listed indicators, campaigns and rules. Enterprise tier.

    With `since`, it holds what changed after the bundle of that number, removals included.
    With `maxTlp`, it also holds all that the caller's organisation lists up to that marking.
    """
    require_tier(call, "enterprise", _FEATURE)
    if rank(data.max_tlp) > (ceiling := ceiling_of(call)):
        raise Forbidden(f"maxTlp: this key sees no marking above {TLPS[ceiling]}.")
    if not (key := settings.airgap_signing_key):
        raise _unset("VEDETTE_AIRGAP_SIGNING_KEY")
    entries = tempfile.TemporaryFile()  # noqa: SIM115 (it must outlast this function)
    call.on_end(entries.close)
    async with call.db.transaction() as tx:
        org_id, limit = call.caller.org.id, settings.max_airgap_bytes
        head = await exporter.export(tx, data, org_id, entries, limit)
        call.audit(tx, "create", "airgap/export", f"Bundle {head.number}")
        if rank(head.max_tlp):
            note = f"Bundle {head.number} holds what is marked up to {head.max_tlp}"
            call.audit(tx, "create", "airgap/export", note, marked=True)
    size, blocks = await asyncio.to_thread(bundle.write, bytes.fromhex(key), head, entries)
    stream = Stream(_sent(call, blocks), headers={"content-length": str(size)})
    return cast("Response[bytes]", stream)  # which is how OpenAPI describes it


async def _sent(call: Call, blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """A client that stops reading is cut off, or its bundle would stay on the disk."""
    while block := await asyncio.to_thread(next, blocks, b""):
        with call.unless_stalled():
            yield block


@post(
    "/api/airgap/import",
    guards=[requires("operator")],
    opt={"rate": "write", "consumes": "application/octet-stream"},
)
async def import_bundle(
    call: NamedDependency[Call],
    recorder: NamedDependency[ReportRecorder],
    importer: NamedDependency[Importer],
    settings: NamedDependency[IntelSettings],
) -> Success[Imported]:
    """Import a bundle, sent as the body. Enterprise tier.

    One that is altered or signed by another key (400), or older or out of sequence (409), changes
    nothing. It commits in chunks: repeat one that was interrupted. Its marked entries go to the
    caller's organisation.
    """
    require_tier(call, "enterprise", _FEATURE)
    if not (keys := settings.airgap_trusted_keys):
        raise _unset("VEDETTE_AIRGAP_TRUSTED_KEYS")
    async with (
        importer.queue.place(call.tenant),
        importer.spool.receive(call.tenant, call.chunks(settings.max_airgap_bytes)) as file,
    ):
        genuine = await asyncio.to_thread(bundle.read, file, keys)
        note = f"Bundle {genuine.head.number} of {genuine.head.created_at}"
        audit = partial(call.audit, action="create", resource="airgap/import", details=note)
        return success(
            await BundleImporter(call.db, recorder, genuine, call.caller.org.id).run(audit)
        )


@get("/api/airgap/status", guards=[requires("operator")], opt={"rate": "list"})
async def airgap_status(
    call: NamedDependency[Call], settings: NamedDependency[IntelSettings]
) -> Success[AirgapStatus]:
    """Show the age of the imported data, the latest bundles and the keys. Enterprise tier."""
    require_tier(call, "enterprise", _FEATURE)
    held, key = await store.latest_import(call.db, finished=True), settings.airgap_signing_key
    latest = await store.latest_import(call.db)
    age = int((call.now - held.head.created_at).total_seconds()) if held else None
    return success(
        AirgapStatus(
            imported=_head(call, held),
            imported_at=held.finished_at if held else None,
            age_seconds=age,
            unfinished=_head(call, latest) if latest and not latest.finished_at else None,
            exported=_head(call, await store.exported(call.db)),
            public_key=signing.public_key(bytes.fromhex(key)) if key else None,
            trusted_keys=list(settings.airgap_trusted_keys),
        )
    )


def _head(call: Call, logged: store.BundleRecord | None) -> BundleHead | None:
    """A bundle's head, without its marked section if the caller may not see that."""
    if logged is None:
        return None
    if Clearance.of(call).sees(logged.org_id or "", rank(logged.head.max_tlp)):
        return logged.head
    return replace(logged.head, max_tlp="clear", marked=0)


def _unset(setting: str) -> Conflict:
    message = f"Intel has no {setting}. `vedette airgap keygen` makes a key pair."
    return Conflict(message, "not_configured")


router = Router("/", tags=["Airgap"], route_handlers=[export_bundle, import_bundle, airgap_status])
