"""A filter as SQL, for one reader. No I/O."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from vedette_intel.indicators.context import search as context
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.context.search import Ids
from vedette_intel.indicators.marked.visibility import Reader, View, reader
from vedette_intel.indicators.search import terms, value_blocks
from vedette_intel.indicators.store import KNOWN
from vedette_intel.model import reputation
from vedette_runtime.db.queries import Where
from vedette_runtime.web.call import Call
from vedette_schema.markings import RED
from vedette_schema.refang import refang
from vedette_schema.search import IocFilter
from vedette_schema.wire import Timestamp

# Each is spelled as in its index.
_ADDRESS = "address_key(type, value)"
_NAME = 'name_key(type, value) COLLATE "C"'
_COUNTRY = "left(metadata->>'country', 3) COLLATE \"C\""
_ASN = 'asn_key(metadata) COLLATE "C"'

_IN_RANGE = f"""type IN ('ip', 'url') AND {_ADDRESS} <<= %(range)s::inet AND {_ADDRESS}
    BETWEEN %(range)s::inet AND host(broadcast(%(range)s::inet))::inet"""
_IN_DOMAIN = f"""type IN ('domain', 'url', 'email')
    AND {_NAME} >= %(backwards)s || '.' AND {_NAME} < %(backwards)s || '/'"""
# Given `=`, the planner may walk the whole table by number in the hope of early matches.
_IN_COUNTRY = f"metadata ? 'country' AND {_COUNTRY} BETWEEN %(country)s AND %(country)s"
_IN_ASN = f"metadata ? 'asn' AND {_ASN} BETWEEN %(asn)s AND %(asn)s"
_FROM_SOURCE = """sources && (%(source)s::text || ARRAY(
    SELECT key::text FROM counters WHERE name = 'source' AND lower(key) = lower(%(source)s)))"""
CAMPAIGNS = """SELECT id FROM campaigns WHERE id = %(campaign)s OR lower(name) = lower(%(campaign)s)
    UNION SELECT campaign_id FROM campaign_aliases WHERE alias = %(campaign)s"""
_IN_CAMPAIGN = f"""id IN (
    SELECT indicator_id FROM members WHERE campaign_id = ANY(ARRAY({CAMPAIGNS})))"""
_IMPORTED = """SELECT indicator_id FROM visible_claims
    WHERE origin = ANY(%(origin)s::text || ARRAY(
            SELECT id FROM imports WHERE lower(name) = lower(%(origin)s)))
        AND NOT (retracted OR superseded) AND (%(is_operator)s OR org_id = %(importer)s)
    ORDER BY origin, indicator_id"""


class Plan(NamedTuple):
    """The matches are those of the `candidates`, which an index yields, that pass `where`."""

    candidates: Ids
    where: Where


@dataclass(frozen=True)
class Search:
    db: Reader
    wanted: IocFilter
    audience: Audience
    now: Timestamp
    is_operator: bool = False

    @classmethod
    def of(cls, call: Call, wanted: IocFilter, most: int = RED) -> "Search":
        """The caller's search, which shows no marking stricter than `most`."""
        if wanted.q and not wanted.within and terms.is_range(wanted.q):
            wanted = msgspec.structs.replace(wanted, q=None, within=wanted.q)
        is_operator = call.who is not None and call.who.is_operator
        return cls(reader(call, most), wanted, Audience.of(call, most), call.now, is_operator)

    @property
    def is_marked(self) -> bool:
        return isinstance(self.db, View)

    def where(self) -> Where:
        """The whole filter, as conditions on `indicators`."""
        return _among(self._on_rows(), self._sets())

    def plan(self) -> Plan | None:
        """A way to the first matches that does not read the rest. None if no index leads there."""
        where, sets, wanted = self._on_rows(), self._sets(), self.wanted
        if sets and not wanted.within:
            return Plan(sets[0], _among(where, sets[1:]))
        if order := self._index_order():
            shared = f"SELECT id FROM intel.indicators WHERE {where} ORDER BY {order}"
            return Plan(self._with_marked(shared, where), _among(self._on_rows(), sets))
        return None

    def _index_order(self) -> str | None:
        wanted = self.wanted
        if wanted.within:
            return _ADDRESS if terms.parent(wanted.within).type == "ip" else _NAME
        if wanted.asn or wanted.country:
            return f"{_ASN if wanted.asn else _COUNTRY} DESC, number DESC"
        if wanted.first_seen_after or wanted.first_seen_before:
            return "first_seen DESC"
        return "last_seen DESC" if wanted.last_seen_after or wanted.last_seen_before else None

    def _with_marked(self, shared: str, where: Where) -> Ids:
        own = f"SELECT id FROM merged WHERE {where} UNION ALL " if self.is_marked else ""
        return Ids(f"{own}({shared})", where.params)

    def _sets(self) -> list[Ids]:
        """The filters that look beyond an indicator's row, the likely narrowest first."""
        wanted, audience, sets = self.wanted, self.audience, []
        if wanted.malware:
            sets.append(context.of_malware(audience, wanted.malware))
        if wanted.tag:
            sets.append(context.tagged(audience, wanted.tag))
        if wanted.q:
            sets.append(self._with_text(wanted.q))
        if wanted.import_:
            importer = audience.reader_org if audience.is_member else ""
            own = {"origin": wanted.import_, "importer": importer, "is_operator": self.is_operator}
            sets.append(Ids(_IMPORTED, own))
        return sets

    def _with_text(self, text: str) -> Ids:
        where = self._on_rows()
        shared = f"SELECT id FROM ({value_blocks.WITH_SUBSTRING}) valued WHERE {where}"
        where.given(value_blocks.HAS_SUBSTRING, substring=terms.substring(text))
        values = self._with_marked(shared, where)
        mentions = context.mentioning(self.audience, refang(text))
        return Ids(f"{values.sql} UNION ALL {mentions.sql}", values.params | mentions.params)

    def _on_rows(self) -> Where:
        wanted = self.wanted
        where = (
            Where(KNOWN)
            .equal(type=wanted.type, status=wanted.status)
            .given(_FROM_SOURCE, source=wanted.source)
            .given("categories ? %(category)s", category=wanted.category)
            .given(_IN_CAMPAIGN, campaign=wanted.campaign)
            .given(_IN_COUNTRY, country=wanted.country and terms.country(wanted.country))
            .given(_IN_ASN, asn=wanted.asn and terms.asn(wanted.asn))
            .given("updated_at > %(since)s", since=wanted.since)
            .given("first_seen >= %(first_after)s", first_after=wanted.first_seen_after)
            .given("first_seen < %(first_before)s", first_before=wanted.first_seen_before)
            .given("last_seen >= %(last_after)s", last_after=wanted.last_seen_after)
            .given("last_seen < %(last_before)s", last_before=wanted.last_seen_before)
        )
        if wanted.listed is not None:
            where.given("listed" if wanted.listed else "NOT listed")
        if wanted.within and (parent := terms.parent(wanted.within)).type == "ip":
            where.given(_IN_RANGE, range=parent.value)
        elif wanted.within:
            where.given(_IN_DOMAIN, backwards=parent.value[::-1])
        if wanted.max_reputation is not None:
            _scoring(where, "", "most", wanted.max_reputation, self.now)
        if wanted.min_reputation:
            _scoring(where, "NOT", "least", math.ceil(wanted.min_reputation) - 1, self.now)
        return where


def _among(where: Where, sets: list[Ids]) -> Where:
    for each in sets:
        where.given(f"id IN ({each.sql})", **each.params)
    return where


def _scoring(where: Where, negation: str, name: str, score: float, now: Timestamp) -> None:
    """Filter on a reputation of `score` or less, by the level that it takes for each type."""
    needed = reputation.evidence_for(score)
    if needed <= 0:
        where.given(f"{negation} true")
        return
    held = "greatest(vouched, community)" if needed <= reputation.COMMUNITY_CAP else "vouched"
    levels = {
        kind: reputation.level(needed, now.timestamp(), kind) for kind in reputation.HALF_LIFE
    }
    cases = " ".join(f"WHEN '{kind}' THEN %({name}_{kind})s" for kind in levels)
    where.given(
        f"{negation} (pinned OR ({held} >= CASE type {cases} END) IS TRUE)",
        **{f"{name}_{kind}": level for kind, level in levels.items()},
    )
