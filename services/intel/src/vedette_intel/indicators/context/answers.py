"""Adds imported context, tags and notes to the answers of lookups."""

from collections import defaultdict

from msgspec import UNSET

from vedette_intel.indicators.context import store
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.model import context
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries
from vedette_schema.intel import Annotation, ImportedContext, Lookup, Origin
from vedette_schema.markings import TLPS
from vedette_schema.wire import narrow

# What one request gets of imported context, and again of annotations. Its values share it equally.
_BYTES = 1536 * 1024


async def add_context(
    db: Queries, audience: Audience, answers: list[tuple[Lookup, list[Record]]]
) -> None:
    """Give each answer what the audience may see of its records: its own, and its cover's."""
    if not answers or not (audience.is_trusted or audience.is_member):
        return
    wanted = [record.id for _, records in answers for record in records]
    ids, room = list(set(wanted)), _BYTES // len(wanted)
    said: defaultdict[str, list[store.Said]] = defaultdict(list)
    for claim in await store.said_of(db, audience, ids, room):
        said[claim.indicator_id].append(claim)
    written: defaultdict[str, list[store.Written]] = defaultdict(list)
    for row in await store.written_on(db, audience, ids, room) if audience.is_member else ():
        written[row.value].append(row)
    for answer, records in answers:
        rows = [row for record in records for row in written[record.value]]
        imported = [each for record in records for each in _by_origin(record, said[record.id])]
        answer.context = imported or UNSET
        answer.annotations = [narrow(row, Annotation) for row in rows if row.fits] or UNSET
        cut = any(claim.context is None for record in records for claim in said[record.id])
        answer.context_truncated = cut or not all(row.fits for row in rows) or UNSET


def _by_origin(record: Record, claims: list[store.Said]) -> list[ImportedContext]:
    """One for each import and marking. A file may have several objects for one value."""
    groups: defaultdict[tuple[str, int], list[store.Said]] = defaultdict(list)
    for claim in (each for each in claims if each.context):
        groups[claim.origin, claim.tlp].append(claim)
    return [_imported(record, group) for group in groups.values()]


def _imported(record: Record, claims: list[store.Said]) -> ImportedContext:
    first, said = claims[0], None
    for claim in reversed(claims):
        said = context.merged(said, claim.context)
    fields = {str(field): texts for field, texts in (said or {}).items()}
    return ImportedContext(
        value=record.value,
        source=first.source,
        origin=_origin(first),
        tlp=TLPS[first.tlp],
        **fields,
    )


def _origin(claim: store.Said) -> Origin | None:
    if claim.name is not None:
        return Origin("import", claim.origin, claim.name)
    if claim.is_own and claim.origin.startswith("sub_"):
        return Origin("subscription", claim.origin, claim.source)
    return None
