"""Adds and deletes tags and notes."""

from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.context import store
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.intake import submissions
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, LimitReached, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Annotation, AnnotationKind, NewAnnotations
from vedette_schema.markings import TLPS, rank
from vedette_schema.text import fold

_MAX_ON_A_VALUE = 100


async def add(call: Call, new: NewAnnotations, lookups: Lookups, most: int) -> list[Annotation]:
    """Store those that the value does not have yet, and return all that were asked for."""
    texts, db, org_id = _texts(new), reader(call), call.caller.org.id
    indicator = await lookups.resolve(new.value, db=db)
    value = indicator.value
    if await indicators.unknown_among(db, [indicator_id(value)]):
        raise NotFound(f"value: nothing is stored for {value[:200]}. Report or import it first.")
    tlp = TLPS[max(rank(new.tlp), await lookups.marking(indicator, db))]
    async with call.db.transaction() as tx:
        await store.lock(tx, org_id)
        seen = await store.on(tx, Audience.of(call), value)
        held = {_key(each.kind, each.text): each for each in seen if each.tlp == tlp}
        added = {
            key: Annotation(
                id=new_id(key[0]),
                value=value,
                kind=key[0],
                text=text,
                tlp=tlp,
                created_by=call.caller.credential.name,
                created_at=tx.now,
            )
            for key, text in texts.items()
            if key not in held
        }
        if added:
            await _store(call, tx, list(added.values()), most)
    return [added.get(key) or held[key] for key in texts]


async def delete(call: Call, annotation_id: str) -> Annotation:
    async with call.db.transaction() as tx:
        if (gone := await store.delete(tx, Audience.of(call), annotation_id)) is None:
            raise NotFound("No such tag or note.")
        call.audit(tx, "delete", "annotations", _described([gone]), marked=True)
        return gone


def _texts(new: NewAnnotations) -> dict[tuple[AnnotationKind, str], str]:
    """Each text once, by its key."""
    texts: dict[tuple[AnnotationKind, str], str] = {}
    for number, tag in enumerate(new.tags):
        if not fold(tag):
            raise Invalid(f"tags[{number}]: is blank")
        texts.setdefault(_key("tag", tag), " ".join(tag.split()))
    if note := (new.note or "").strip():
        texts[_key("note", note)] = note
    if not texts:
        raise Invalid("Give tags, or a note that is not blank.")
    return texts


def _key(kind: AnnotationKind, text: str) -> tuple[AnnotationKind, str]:
    return kind, fold(text) if kind == "tag" else text


async def _store(call: Call, tx: Transaction, added: list[Annotation], most: int) -> None:
    org_id = call.caller.org.id
    if await store.count(tx, org_id, added[0].value) + len(added) > _MAX_ON_A_VALUE:
        raise LimitReached(_MAX_ON_A_VALUE, "tags and notes on one value", "Remove some.")
    if await store.count(tx, org_id) + len(added) > most:
        raise LimitReached(most, "tags and notes", "Remove some.")
    submissions.charge_storage(tx, call)
    for each in added:
        await store.add(tx, org_id, each)
    call.audit(tx, "create", "annotations", _described(added), marked=True)


def _described(some: list[Annotation]) -> str:
    """For the audit log, which outlasts them and heeds no ceiling, so it gets no text."""
    subject = some[0].value if some[0].tlp == "clear" else "a marked value"
    return f"{subject}: {', '.join(each.id for each in some)}"
