"""Imports a file: checks it whole, then commits it in chunks."""

import asyncio
import itertools
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import IO

from vedette_intel.imports import plain
from vedette_intel.indicators import reputation
from vedette_intel.reports import metadata
from vedette_intel.reports.ledger import Ledger
from vedette_intel.reports.report import Report, Reporter
from vedette_runtime.errors import Invalid, TooLarge
from vedette_runtime.web.call import Call
from vedette_schema import text
from vedette_schema.indicators import Indicator
from vedette_schema.intel import Category, ImportResult, Problem
from vedette_schema.wire import Confidence, Name, Severity, Wire

_CHUNK = 500
_MAX_PROBLEMS = 100


class ImportOptions(Wire):
    source: Name = "import"
    category: Category | None = None
    severity: Severity | None = None
    confidence: Confidence | None = None


async def import_body(
    call: Call, options: ImportOptions, ledger: Ledger, limit: int
) -> ImportResult:
    with tempfile.SpooledTemporaryFile(max_size=4 * 1024 * 1024) as file:
        async for chunk in call.chunks(limit):
            file.write(chunk)
        try:
            await asyncio.to_thread(lambda: sum(1 for _ in _lines(file, limit)))
        except text.FileTooLarge as error:
            raise TooLarge(f"Nothing was stored: {error}.") from None
        except text.UnreadableFile as error:
            raise Invalid(f"Nothing was stored: {error}.", "unreadable_file") from None
        return await _store(call, options, ledger, plain.read(_lines(file, limit)))


def _lines(file: IO[bytes], limit: int) -> Iterator[str]:
    file.seek(0)
    return text.lines(iter(lambda: file.read(65_536), b""), limit)


async def _store(
    call: Call, options: ImportOptions, ledger: Ledger, items: Iterator[Indicator | Problem]
) -> ImportResult:
    result = ImportResult("list", 0, 0, 0, {}, 0, 0, [])
    by_type: Counter[str] = Counter()
    started, reporter = call.now, Reporter.of(call.caller)
    weight = reputation.report_weight(
        reporter.trust, options.severity, options.confidence, options.source
    )
    while chunk := await asyncio.to_thread(lambda: list(itertools.islice(items, _CHUNK))):
        problems = [item for item in chunk if isinstance(item, Problem)]
        result.skipped += len(problems)
        result.problems += problems[: _MAX_PROBLEMS - len(result.problems)]
        reports = [
            Report(
                indicator=item,
                reporter=reporter,
                source=options.source,
                at=started,
                weight=weight,
                severity=options.severity,
                category=options.category,
                metadata=metadata.tidy({}, options.category, item.port),
                refreshes=True,
            )
            for item in chunk
            if isinstance(item, Indicator)
        ]
        if not reports:
            continue
        async with call.db.transaction() as tx:
            outcome = await ledger.record(tx, reports)
            if not result.received:
                call.audit(tx, "create", "import", f"Import from {options.source}")
        result.received += len(reports)
        result.new += outcome.new
        for change in outcome.changes.values():
            # An indicator that this import has already touched is counted once.
            if change.before is None or change.before.last_seen != started:
                by_type[change.after.type] += 1
                result.protected += change.after.protection is not None
    if not result.received:
        first = "".join(f" Line {each.line}: {each.cause}" for each in result.problems[:1])
        raise Invalid(f"The file holds no indicator.{first}", "nothing_to_import")
    result.updated, result.by_type = result.received - result.new, dict(by_type)
    return result
