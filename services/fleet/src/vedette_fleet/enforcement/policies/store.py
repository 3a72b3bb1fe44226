"""SQL for policies, and for which version each agent has fetched and confirmed."""

import msgspec

from vedette_domain.page_size import FULL_BYTES
from vedette_runtime.db.queries import Queries, Where, Window, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.policies import AgentRollout, Policy, PolicyShare, RolloutState, Rule
from vedette_schema.wire import Collection, Timestamp, decode

# An agent gets its organisation's newest matching policy, else the newest matching global one.
_CHOICE = """coalesce(
    (SELECT max(version) FROM policies
     WHERE org_id = agents.org_id AND tags <@ agents.tags AND {among}),
    (SELECT max(version) FROM policies
     WHERE org_id IS NULL AND tags <@ agents.tags AND {among}))"""
APPLYING = _CHOICE.format(among="withdrawn_at IS NULL")
# An agent's `pendingPolicies`: the policies published for it since its last fetch, plus other
# changes that it has not fetched, such as new overrides.
PENDING = """agents.unseen_changes + (
    SELECT count(*) FROM policies new
    WHERE new.version > agents.seen_version AND new.tags <@ agents.tags
        AND new.withdrawn_at IS NULL
        AND (new.org_id = agents.org_id OR new.org_id IS NULL AND NOT EXISTS (
            SELECT FROM policies own WHERE own.org_id = agents.org_id AND own.withdrawn_at IS NULL
                AND own.tags <@ agents.tags AND own.version < new.version)))"""
GLOBAL = ""  # stands in for an organisation's id when counting global policies
_NEWEST = "(SELECT coalesce(max(version), 0) FROM policies)"
_POLICY = """id, name, description, 'v' || version AS version, org_id, tags, rules, created_at,
    withdrawn_at"""
_STATE = """CASE
    WHEN policy_error IS NOT NULL AND (fetched_version = %(v)s OR confirmed_version = 'v' || %(v)s)
        THEN 'failed'
    WHEN confirmed_version = 'v' || %(v)s THEN 'confirmed'
    WHEN fetched_version = %(v)s THEN 'fetched' ELSE 'pending' END"""


class Assignment(msgspec.Struct):
    version: int | None
    overrides: msgspec.Raw | None
    applied_at: Timestamp | None


class StoredRules(msgspec.Struct):
    version: str | None
    rules: msgspec.Raw | None
    overrides: msgspec.Raw | None


class Reach(msgspec.Struct):
    matching: int
    taking_effect: int
    online: int


class Abilities(msgspec.Struct):
    """How many of some agents report capabilities, and how many of those have each."""

    total: int
    reporting: int
    conditions: int
    detects: dict[str, int]
    actions: dict[str, int]


def _decoded(policy: Policy) -> Policy:
    policy.rules = decode(policy.rules, list[Rule])  # type: ignore[arg-type]
    return policy


def number(policy: Policy) -> int:
    return int(policy.version.removeprefix("v"))


async def next_version(tx: Transaction) -> int:
    """The lock is held until the commit, so versions appear in order."""
    await tx.lock("policies")
    return int(await tx.value(f"SELECT greatest({_NEWEST}, version) + 1 FROM erased_policies"))


async def erase(tx: Transaction, org_id: str) -> int:
    """Delete an organisation's policies, and return how many it had."""
    await tx.lock("policies")
    await tx.execute(f"UPDATE erased_policies SET version = greatest(version, {_NEWEST})")
    count = await tx.execute("DELETE FROM policies WHERE org_id = %(org_id)s", org_id=org_id)
    tx.count("policies", org_id, -count)
    return count


async def insert(tx: Transaction, policy: Policy, created_by: str) -> None:
    await tx.execute(
        """INSERT INTO policies VALUES (%(id)s, %(version)s, %(org_id)s, %(name)s, %(description)s,
               %(tags)s, %(rules)s, %(created_by)s, %(created_at)s)""",
        **msgspec.structs.asdict(policy)
        | {"version": number(policy), "rules": records(policy.rules)},
        created_by=created_by,
    )
    tx.count("policies", policy.org_id or GLOBAL)


async def _one(db: Queries, where: Where, order: str = "id") -> Policy | None:
    sql = f"SELECT {_POLICY} FROM policies WHERE {where} ORDER BY {order} LIMIT 1"
    policy = await db.one(Policy, sql, **where.params)
    return _decoded(policy) if policy else None


def _visible(org_id: str | None) -> Where:
    return Where().given("org_id = %(org)s OR org_id IS NULL", org=org_id)


async def get(db: Queries, policy_id: str, org_id: str | None) -> Policy | None:
    return await _one(db, _visible(org_id).equal(id=policy_id))


async def by_version(db: Queries, version: int) -> Policy | None:
    return await _one(db, Where("policies.version = %(version)s", version=version))


async def active(db: Queries, org_id: str) -> Policy | None:
    where = _visible(org_id).given("tags = '{}' AND withdrawn_at IS NULL")
    return await _one(db, where, "org_id IS NULL, policies.version DESC")


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[Policy]:
    total = await db.total("policies", org_id)
    if org_id:
        total += await db.total("policies", GLOBAL)
    # The page size follows the largest policy of all, so that every page has the same length.
    visible = _visible(org_id)
    largest = await db.value(f"SELECT max(size) FROM policies WHERE {visible}", **visible.params)
    window = Window(window.page, max(1, min(window.limit, FULL_BYTES // (largest or 1))))
    found = await db.page(
        Policy,
        select=_POLICY,
        source="policies",
        where=visible,
        order="policies.version DESC",
        window=window,
        total=total,
    )
    return window.of([_decoded(policy) for policy in found.data], found.pagination.total)


async def withdraw(tx: Transaction, policy: Policy) -> bool:
    """Withdraw a policy, and make its agents fetch again. False if it was withdrawn already."""
    await tx.lock("policies")
    sql = "UPDATE policies SET withdrawn_at = %(now)s WHERE id = %(id)s AND withdrawn_at IS NULL"
    if not await tx.execute(sql, id=policy.id, now=tx.now):
        return False
    await tx.execute(
        """UPDATE agents SET unseen_changes = unseen_changes + 1 WHERE id = ANY (ARRAY(
               SELECT id FROM agents WHERE fetched_version = %(version)s
               ORDER BY id FOR NO KEY UPDATE))""",
        version=number(policy),
    )
    return True


async def versions_in_use(db: Queries, org_id: str | None) -> set[int]:
    """The versions that some agent gets, or that a new agent with no tags would get."""
    own = Where().equal(org_id=org_id)
    orgs = "SELECT %(org_id)s::text" if org_id else "SELECT DISTINCT org_id FROM policies"
    sql = f"""SELECT DISTINCT {APPLYING} FROM (
                  SELECT org_id, tags FROM agents WHERE {own}
                  UNION SELECT *, '{{}}' FROM ({orgs}) orgs) agents"""
    return set(await db.values(sql, **own.params))


def _matching(newest: Policy) -> tuple[Where, str]:
    """The agents that a policy matches, and the condition on which it takes effect for one."""
    where = Where("tags @> %(tags)s::text[]", tags=newest.tags).equal(org_id=newest.org_id)
    own = """SELECT FROM policies
             WHERE org_id = agents.org_id AND tags <@ agents.tags AND withdrawn_at IS NULL"""
    return where, "true" if newest.org_id else f"NOT EXISTS ({own})"


async def reach(tx: Transaction, policy: Policy) -> Reach:
    where, effect = _matching(policy)
    return await tx.exactly(
        Reach,
        f"""SELECT count(*) AS matching, count(*) FILTER (WHERE effect) AS taking_effect,
                count(*) FILTER (WHERE effect AND status = 'online') AS online
            FROM (SELECT status, {effect} AS effect FROM agents WHERE {where} OFFSET 0) matching""",
        **where.params,
    )


async def replaced_by(db: Queries, draft: Policy) -> list[PolicyShare]:
    where, effect = _matching(draft)
    return await _shares(db, where, effect, APPLYING)


async def fallbacks(db: Queries, policy: Policy, org_id: str | None) -> list[PolicyShare]:
    where = Where().equal(org_id=policy.org_id or org_id)
    without = _CHOICE.format(among=f"withdrawn_at IS NULL AND version <> {number(policy)}")
    return await _shares(db, where, f"{APPLYING} = {number(policy)}", without)


async def _shares(db: Queries, where: Where, affected: str, choice: str) -> list[PolicyShare]:
    """Agents with the same tags get the same policy, so they are grouped before it is chosen."""
    return await db.all(
        PolicyShare,
        f"""SELECT id AS policy_id, 'v' || version AS version, name, sum(alike)::int AS agents
            FROM (SELECT {choice} AS chosen, alike FROM (
                      SELECT org_id, tags, count(*) AS alike FROM agents WHERE {where}
                      GROUP BY org_id, tags) agents
                  WHERE {affected}) choices
            LEFT JOIN policies ON version = chosen
            GROUP BY id, policies.version, name ORDER BY policies.version DESC""",
        **where.params,
    )


async def abilities_under(db: Queries, policy: Policy) -> Abilities:
    where, effect = _matching(policy)
    return await _abilities(db, where.given(effect))


async def abilities_of(db: Queries, agent_id: str) -> Abilities:
    return await _abilities(db, Where().equal(id=agent_id))


async def _abilities(db: Queries, where: Where) -> Abilities:
    """Most agents are alike, so they are grouped before their lists are taken apart."""

    def tally(key: str) -> str:
        return f"""(SELECT coalesce(jsonb_object_agg(name, agents), '{{}}') FROM (
            SELECT name, sum(agents) AS agents FROM kinds,
                LATERAL (SELECT DISTINCT jsonb_array_elements_text(can->'{key}') AS name) names
            GROUP BY name) sums) AS {key}"""

    return await db.exactly(
        Abilities,
        f"""WITH kinds AS (
                SELECT capabilities - '{{logs,rules}}'::text[] AS can, count(*) AS agents
                FROM agents WHERE {where} GROUP BY 1)
            SELECT coalesce(sum(agents), 0)::int AS total,
                coalesce(sum(agents) FILTER (WHERE can IS NOT NULL), 0)::int AS reporting,
                coalesce(sum(agents) FILTER (WHERE can->'conditions' = 'true'), 0)::int
                    AS conditions,
                {tally("detects")}, {tally("actions")}
            FROM kinds""",
        **where.params,
    )


async def start_counting(tx: Transaction, agent_ids: list[str]) -> None:
    """Start a new agent's `pendingPolicies` at 1 if any policy applies to it, and else at 0."""
    await tx.execute(
        f"""UPDATE agents SET seen_version = {_NEWEST},
                unseen_changes = ({APPLYING} IS NOT NULL)::int WHERE id = ANY(%(ids)s)""",
        ids=agent_ids,
    )


async def peek(db: Queries, agent_id: str) -> Assignment | None:
    return await db.one(
        Assignment,
        f"""SELECT {APPLYING} AS version, overrides,
                CASE WHEN fetched_version = {APPLYING} THEN applied_at END AS applied_at
            FROM agents WHERE id = %(id)s""",
        id=agent_id,
    )


async def applying(db: Queries, agent_id: str) -> StoredRules | None:
    return await db.one(
        StoredRules,
        f"""SELECT 'v' || policies.version AS version, rules, overrides FROM agents
            LEFT JOIN policies ON policies.version = {APPLYING} WHERE agents.id = %(id)s""",
        id=agent_id,
    )


async def fetch(db: Queries, agent_id: str, now: Timestamp) -> Assignment | None:
    """Read an agent's policy and clear its pending count.

    It is one statement, so a policy published meanwhile is either returned or stays pending.
    """
    return await db.one(
        Assignment,
        f"""UPDATE agents SET seen_version = {_NEWEST}, unseen_changes = 0,
                (fetched_version, applied_at, policy_error, confirmed_version) = (
                    SELECT applying,
                        CASE WHEN applying = fetched_version THEN applied_at
                             WHEN applying IS NOT NULL THEN %(now)s END,
                        CASE WHEN applying = fetched_version THEN policy_error END,
                        CASE WHEN applying IS NOT NULL THEN confirmed_version END
                    FROM (SELECT {APPLYING} AS applying) choice)
            WHERE id = %(id)s RETURNING fetched_version AS version, overrides, applied_at""",
        id=agent_id,
        now=now,
    )


async def set_overrides(tx: Transaction, agent_id: str, rules: list[Rule]) -> None:
    await tx.execute(
        """UPDATE agents SET overrides = %(rules)s, unseen_changes = unseen_changes + 1
           WHERE id = %(id)s""",
        id=agent_id,
        rules=records(rules),
    )


async def copy_overrides(tx: Transaction, from_id: str, to_id: str) -> None:
    await tx.execute(
        """UPDATE agents SET overrides = twin.overrides, unseen_changes = 1 FROM agents twin
           WHERE agents.id = %(to_id)s AND twin.id = %(from_id)s AND twin.overrides IS NOT NULL""",
        from_id=from_id,
        to_id=to_id,
    )


async def note_retagging(tx: Transaction, agent_id: str) -> None:
    """Make the agent fetch if its new tags select another policy.

    That policy may be an older one, which `PENDING` would miss, as it counts only newer ones.
    """
    await tx.execute(
        f"""UPDATE agents SET unseen_changes = 1
            WHERE id = %(id)s AND {PENDING} = 0 AND fetched_version IS DISTINCT FROM {APPLYING}""",
        id=agent_id,
    )


def _targets(policy: Policy, org_id: str | None) -> Where:
    return Where(f"{APPLYING} = %(v)s", v=number(policy)).equal(org_id=policy.org_id or org_id)


async def rollout_counts(db: Queries, policy: Policy, org_id: str | None) -> dict[str, int]:
    where = _targets(policy, org_id)
    return await db.ranked(
        f"SELECT {_STATE}, count(*) FROM agents WHERE {where} GROUP BY 1", **where.params
    )


async def rollout_agents(
    db: Queries, policy: Policy, org_id: str | None, state: RolloutState | None, window: Window
) -> Collection[AgentRollout]:
    return await db.page(
        AgentRollout,
        select=f"""id AS agent_id, hostname, status, {_STATE} AS state,
                   CASE WHEN {_STATE} = 'failed' THEN policy_error END AS error""",
        source="agents",
        where=_targets(policy, org_id).given(f"{_STATE} = %(state)s", state=state),
        order="registered_at DESC, id DESC",
        window=window,
    )


async def channel_names(db: Queries, org_id: str | None) -> list[str]:
    """The channels that a policy's alerts can name. For a global policy, every organisation's."""
    where = Where().equal(org_id=org_id)
    return await db.values(f"SELECT DISTINCT name FROM channels WHERE {where}", **where.params)
