"""One run of an import: a surveyed file is previewed, or stored under a name."""

import asyncio
from functools import partial

from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.marked.visibility import View, ceiling_of, reader
from vedette_intel.intake.imports import store
from vedette_intel.intake.imports.importer import Chunk, Importer, count_new
from vedette_intel.intake.imports.overlapping import commit_overlapping
from vedette_intel.intake.imports.renewals import renewal
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.model.report import Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, LimitReached
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.intel import Import, ImportResult
from vedette_schema.markings import TLPS

_MAX_WARNINGS = 20


class ImportRun:
    def __init__(self, call: Call, importer: Importer, upload: Upload, survey: Survey) -> None:
        self._call = call
        self._upload = upload
        self._survey = survey
        self._result = survey.result
        self._reporter = Reporter.of(call.caller)
        self._chunks = partial(importer.chunks, upload, survey, self._reporter)
        self._new_clear = 0  # new values, as counted for those who may not see marked ones
        self._progress = 0
        self._protection_cache = importer.protection_cache
        self._is_repeated = False  # its name was used before

    async def preview(self) -> ImportResult:
        result = self._result
        result.new = await count_new(reader(self._call), self._chunks(""))
        result.updated = result.received - result.new
        sample = self._survey.sample
        result.sample = list(sample.entries.values())
        result.fields = await asyncio.to_thread(lambda: sample.fields(self._upload.heads()))
        result.warnings.append("This was a dry run: nothing was stored.")
        return result

    async def store(
        self, recorder: ReportRecorder, name: str | None, max_imports: int
    ) -> ImportResult:
        result = self._result
        result.id = import_id = await self._begin(name, max_imports)
        commit = partial(self._commit, recorder, import_id)
        try:
            await commit_overlapping(self._chunks(import_id), commit, Chunk.repeats)
        finally:  # an interrupted import is listed with what it has stored
            await store.finish(self._call.db, import_id, result.new, self._new_clear)
        result.updated = result.received - result.new
        return result

    async def _begin(self, name: str | None, max_imports: int) -> str:
        call, survey = self._call, self._survey
        key, now, source = call.caller.credential, call.now, survey.options.source
        new = Import(
            id=new_id("import"),
            org_id=key.org_id,
            name=name or f"{source} {await asyncio.to_thread(self._upload.digest)}",
            source=source,
            tlp=TLPS[survey.tlp],
            reporter=self._reporter.id,
            created_by=key.name,
            created_at=now,
            updated_at=now,
            values=0,
            new=0,
        )
        async with call.db.transaction() as tx:
            if survey.has_clear:
                note = f"{survey.received_clear} indicators from {source}"
                call.audit(tx, "create", "import", note)
            if survey.tlp:
                marked = survey.result.received - survey.received_clear
                note = f"{marked} marked indicators from {source}"
                call.audit(tx, "create", "import", note, marked=True)
            import_id = await store.begin(tx, new, has_clear=survey.has_clear)
            self._is_repeated = import_id != new.id
            if not self._is_repeated and await store.count(tx, new.org_id) > max_imports:
                raise LimitReached(max_imports, "imports", "Undo one, or add to one by its name.")
            return import_id

    async def _hold(self, tx: Transaction, import_id: str) -> None:
        if not await store.hold(tx, import_id, has_clear=self._survey.has_clear):
            raise Conflict("This import was undone while it ran.")

    async def _commit(self, recorder: ReportRecorder, import_id: str, chunk: Chunk) -> None:
        if self._is_repeated:
            async with self._call.db.transaction() as tx:
                await self._hold(tx, import_id)
                protection = await self._protection_cache.for_writing(tx)
                builder = recorder.claims.builder
                chunk.stated = await renewal.renew(tx, builder, protection, chunk.stated)
        call, result, unknown = self._call, self._result, chunk.counted
        if isinstance(db := reader(call), View) or any(claim.tlp for _, claim in chunk.stated):
            unknown = set(await indicators.unknown_among(db, list(unknown)))
        async with call.db.transaction() as tx:
            await self._hold(tx, import_id)
            revision = await recorder.claims.add(tx, chunk.stated, chunk.withdrawals, import_id)
        for value in revision.unheeded[: max(_MAX_WARNINGS - len(result.warnings), 0)]:
            result.warnings.append(
                f"{value[:200]} stays as an earlier, clear version has it: others must not learn "
                "of the marked one. Retract the value to delist it."
            )
        created = {change.after.id for change in revision.shared if change.is_new}
        self._new_clear += len(chunk.counted_clear & created)
        seen = revision.seen(call.caller.org.id, ceiling_of(call))
        new = sum(all(change.is_new for change in seen.get(each, ())) for each in unknown)
        result.new = min(result.new + new, result.received)
        if self._progress < chunk.progress < 100:
            self._progress = chunk.progress
            await store.set_progress(call.db, import_id, chunk.progress)
