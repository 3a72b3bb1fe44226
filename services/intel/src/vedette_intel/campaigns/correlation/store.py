"""SQL for changing campaigns.

Take `lock` first. To avoid deadlocks, do so after locking indicators and before any deferred
statement runs.
"""

from collections.abc import Sequence
from typing import Literal

import msgspec

from vedette_intel.campaigns.correlation.facts import Facts, Trait, TraitKind
from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Membership
from vedette_schema.wire import Severity, Timestamp, decode


class Campaign(msgspec.Struct, kw_only=True):
    id: str
    number: int = 0
    origin: Literal["named", "found"]
    name: str
    renamed: bool = False
    description: str | None = None
    severity: Severity
    members: int = 0
    attackers: int = 0  # the members that are addresses
    tlp: int = 0  # above 0 only for one that an organisation's marked evidence names
    facts: Facts
    parts: dict[str, Facts] = {}  # the facts by their origin, with "" for direct reports

    def learn(self, facts: Facts, origin: str = "") -> None:
        self.facts |= facts
        self.parts[origin] = self.parts.get(origin, facts) | facts


class Member(msgspec.Struct, gc=False):
    campaign_id: str
    indicator_id: str
    type: str
    joined_at: Timestamp


class KnownTrait(msgspec.Struct, kw_only=True):
    id: str
    kind: TraitKind
    value: str
    sample: str | None
    sample_org: str
    attackers: int = 0
    campaign_id: str | None = None
    facts: Facts

    @property
    def trait(self) -> Trait:
        return Trait(self.kind, self.value)


async def lock(tx: Transaction) -> None:
    await tx.lock("campaigns")


async def campaigns(db: Queries, ids: list[str]) -> dict[str, Campaign]:
    rows = await db.values("SELECT to_json(c) FROM campaigns c WHERE id = ANY(%(ids)s)", ids=ids)
    return {each.id: each for each in (decode(row, Campaign) for row in rows)}


async def with_part(db: Queries, origin: str) -> list[str]:
    return await db.values("SELECT id FROM campaigns WHERE parts ? %(origin)s", origin=origin)


async def aliased(db: Queries, aliases: list[str]) -> dict[str, str]:
    found: dict[str, str] | None = await db.value(
        """SELECT jsonb_object_agg(alias, campaign_id) FROM campaign_aliases
           WHERE alias = ANY(%(a)s)""",
        a=aliases,
    )
    return found or {}


async def add_alias(tx: Transaction, alias: str, campaign_id: str) -> None:
    sql = "INSERT INTO campaign_aliases VALUES (%(alias)s, %(id)s) ON CONFLICT DO NOTHING"
    await tx.execute(sql, alias=alias, id=campaign_id)


async def save(tx: Transaction, campaign: Campaign) -> None:
    campaign.number = await tx.value(
        """INSERT INTO campaigns (id, origin, name, renamed, description, severity, members,
                                  attackers, facts, parts, last_activity)
           SELECT id, origin, name, renamed, description, severity, members, attackers, facts,
               parts, (facts->>'last_activity')::timestamptz
           FROM json_populate_record(NULL::campaigns, %(row)s)
           ON CONFLICT (id) DO UPDATE SET name = excluded.name, renamed = excluded.renamed,
               description = excluded.description, severity = excluded.severity,
               members = excluded.members, attackers = excluded.attackers, facts = excluded.facts,
               parts = excluded.parts, last_activity = excluded.last_activity
           RETURNING number""",
        row=records(campaign),
    )


async def delete(tx: Transaction, campaign_id: str, heir_id: str | None) -> None:
    """Delete a campaign. If it was merged into an heir, that gets its traits and aliases."""
    ids = {"id": campaign_id, "heir": heir_id}
    await tx.execute("UPDATE traits SET campaign_id = %(heir)s WHERE campaign_id = %(id)s", **ids)
    if heir_id:
        sql = "UPDATE campaign_aliases SET campaign_id = %(heir)s WHERE campaign_id = %(id)s"
        await tx.execute(sql, **ids)
    await tx.execute("DELETE FROM members WHERE campaign_id = %(id)s", **ids)
    await tx.execute("DELETE FROM campaigns WHERE id = %(id)s", **ids)


async def memberships(db: Queries, indicator_ids: list[str]) -> list[Membership]:
    sql = "SELECT campaign_id, indicator_id FROM members WHERE indicator_id = ANY(%(ids)s)"
    return await db.all(Membership, sql, ids=indicator_ids)


async def members_of(tx: Transaction, campaign_id: str) -> list[Member]:
    sql = (
        "SELECT campaign_id, indicator_id, type, joined_at FROM members WHERE campaign_id = %(id)s"
    )
    return await tx.all(Member, sql, id=campaign_id)


async def add_members(tx: Transaction, members: list[Member]) -> list[Member]:
    """Add members, and return those that were not members already."""
    return await tx.all(
        Member,
        """INSERT INTO members SELECT * FROM json_populate_recordset(NULL::members, %(rows)s)
           ORDER BY joined_at ON CONFLICT DO NOTHING
           RETURNING campaign_id, indicator_id, type, joined_at""",
        rows=records(members),
    )


async def remove_members(tx: Transaction, campaign_id: str, ids: list[str]) -> list[Member]:
    return await tx.all(
        Member,
        """DELETE FROM members WHERE campaign_id = %(id)s AND indicator_id = ANY(%(ids)s)
           RETURNING campaign_id, indicator_id, type, joined_at""",
        id=campaign_id,
        ids=ids,
    )


async def shelve_members(tx: Transaction, campaign_id: str, ids: list[str]) -> None:
    """Remember the memberships of protected values, so that they can be restored."""
    await tx.execute(
        """INSERT INTO shelved_members SELECT * FROM members
           WHERE campaign_id = %(id)s AND indicator_id = ANY(%(ids)s) ON CONFLICT DO NOTHING""",
        id=campaign_id,
        ids=ids,
    )


async def unshelve_members(
    tx: Transaction, ids: list[str], campaign_id: str | None = None
) -> list[Member]:
    """Delete and return the remembered memberships, in one campaign or in all."""
    return await tx.all(
        Member,
        """DELETE FROM shelved_members
           WHERE indicator_id = ANY(%(ids)s) AND campaign_id = coalesce(%(id)s, campaign_id)
           RETURNING campaign_id, indicator_id, type, joined_at""",
        id=campaign_id,
        ids=ids,
    )


async def has_shelved_members(db: Queries, campaign_id: str) -> bool:
    sql = "SELECT EXISTS (SELECT FROM shelved_members WHERE campaign_id = %(id)s)"
    return bool(await db.value(sql, id=campaign_id))


async def latest_campaign(db: Queries, indicator_id: str) -> str | None:
    """The most recently active of the campaigns that an indicator is in."""
    campaign_id: str | None = await db.value(
        """SELECT id FROM members JOIN campaigns ON id = campaign_id WHERE indicator_id = %(id)s
           ORDER BY last_activity DESC, number LIMIT 1""",
        id=indicator_id,
    )
    return campaign_id


async def traits(db: Queries, ids: list[str]) -> dict[str, KnownTrait]:
    rows = await db.values("SELECT to_json(t) FROM traits t WHERE id = ANY(%(ids)s)", ids=ids)
    return {each.id: each for each in (decode(row, KnownTrait) for row in rows)}


async def traits_of(db: Queries, campaign_id: str) -> list[KnownTrait]:
    """A campaign's traits, the most widely shared first."""
    sql = "SELECT to_json(t) FROM traits t WHERE campaign_id = %(id)s ORDER BY attackers DESC, id"
    return [decode(row, KnownTrait) for row in await db.values(sql, id=campaign_id)]


async def save_traits(tx: Transaction, known: list[KnownTrait]) -> None:
    await tx.execute(
        """INSERT INTO traits SELECT * FROM json_populate_recordset(NULL::traits, %(rows)s)
           ON CONFLICT (id) DO UPDATE SET attackers = excluded.attackers, facts = excluded.facts,
               campaign_id = excluded.campaign_id""",
        rows=records(known),
    )


async def show(
    tx: Transaction,
    trait_ids: list[str],
    attacker_id: str,
    visit: str,
    reporter: str,
    at: Timestamp,
) -> set[str]:
    """Record the traits of one session. Return those that the attacker had not shown before."""
    return set(
        await tx.values(
            """WITH noted AS (
                   INSERT INTO showings
                   SELECT unnest(%(ids)s::text[]), %(attacker)s, %(visit)s, %(reporter)s, %(at)s
                   ON CONFLICT DO NOTHING)
               SELECT unnest(%(ids)s::text[])
               EXCEPT SELECT trait_id FROM showings WHERE attacker_id = %(attacker)s""",
            ids=trait_ids,
            attacker=attacker_id,
            visit=visit,
            reporter=reporter,
            at=at,
        )
    )


async def showing(tx: Transaction, trait_ids: list[str], campaign_id: str) -> list[Member]:
    """The attackers who showed any of these traits, as members of a campaign."""
    return await tx.all(
        Member,
        """SELECT %(campaign)s AS campaign_id, attacker_id AS indicator_id, 'ip' AS type,
               min(at) AS joined_at
           FROM showings WHERE trait_id = ANY(%(ids)s) GROUP BY attacker_id""",
        campaign=campaign_id,
        ids=trait_ids,
    )


async def shown_together(tx: Transaction, ones: list[str], others: list[str], least: int) -> bool:
    """Whether enough attackers showed a trait of each list in one session."""
    return bool(
        await tx.value(
            """SELECT EXISTS (
                   SELECT FROM showings one JOIN showings other USING (attacker_id, visit)
                   WHERE one.trait_id = ANY(%(ones)s) AND other.trait_id = ANY(%(others)s)
                   GROUP BY one.trait_id, other.trait_id
                   HAVING count(DISTINCT attacker_id) >= %(least)s)""",
            ones=ones,
            others=others,
            least=least,
        )
    )


async def unshow(tx: Transaction, pairs: Sequence[tuple[str, str | None]]) -> list[KnownTrait]:
    """Forget what reporters said of attackers, payloads or URLs. Returns the traits, recounted."""
    ids = await tx.values(
        """WITH pairs AS (SELECT p->>0 AS id, p->>1 AS who FROM json_array_elements(%(pairs)s) p),
               of_attackers AS (DELETE FROM showings USING pairs
                   WHERE attacker_id = id AND reporter = coalesce(who, reporter)
                   RETURNING trait_id),
               of_traits AS (DELETE FROM showings USING pairs
                   WHERE trait_id = id AND reporter = coalesce(who, reporter)
                   RETURNING trait_id),
               shelved AS (DELETE FROM shelved_showings USING pairs
                   WHERE id IN (attacker_id, trait_id) AND reporter = who)
           TABLE of_attackers UNION TABLE of_traits""",
        pairs=records(pairs),
    )
    return await _recounted(tx, ids)


async def shelve(tx: Transaction, spared_ids: list[str]) -> None:
    """Remember the showings of protected values, so that they can be restored."""
    await tx.execute(
        """INSERT INTO shelved_showings
           SELECT *, attacker_id FROM showings WHERE attacker_id = ANY(%(ids)s)
           UNION ALL SELECT *, trait_id FROM showings WHERE trait_id = ANY(%(ids)s)""",
        ids=spared_ids,
    )


async def unshelve(tx: Transaction, spared_ids: list[str]) -> list[KnownTrait]:
    """Restore the showings of values that are no longer protected. Return the recounted traits.

    A showing links an attacker and a trait. If the other of the two is still protected, it stays
    shelved under that one's id.
    """
    ids = await tx.values(
        """WITH taken AS (
               DELETE FROM shelved_showings WHERE spared_id = ANY(%(ids)s)
               RETURNING trait_id, attacker_id, visit, reporter, at, (
                   SELECT min(id) FROM indicators WHERE id IN (trait_id, attacker_id)
                       AND id <> ALL(%(ids)s) AND protection IS NOT NULL) AS other_id),
               kept AS (INSERT INTO shelved_showings SELECT * FROM taken WHERE other_id IS NOT NULL)
           INSERT INTO showings SELECT trait_id, attacker_id, visit, reporter, at FROM taken
           WHERE other_id IS NULL ON CONFLICT DO NOTHING RETURNING trait_id""",
        ids=spared_ids,
    )
    return await _recounted(tx, ids)


async def _recounted(tx: Transaction, ids: list[str]) -> list[KnownTrait]:
    await tx.execute(
        """UPDATE traits SET attackers = (
               SELECT count(DISTINCT attacker_id) FROM showings WHERE trait_id = id)
           WHERE id = ANY(%(ids)s)""",
        ids=ids,
    )
    return list((await traits(tx, ids)).values())
