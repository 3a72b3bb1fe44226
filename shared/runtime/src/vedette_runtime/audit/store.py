"""SQL for the audit log."""

import secrets
from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential
from vedette_schema.wire import AuditEntry, Collection, Timestamp

Change = Literal["create", "update", "delete"]


class Actor(msgspec.Struct, frozen=True):
    """Who acted. The entry belongs to `org_id`."""

    org_id: str
    name: str | None
    api_key: str = ""
    ip: str = "local"

    @classmethod
    def holding(cls, credential: Credential, ip: str) -> "Actor":
        return cls(credential.org_id, credential.name, credential.hint, ip)


def record(
    tx: Transaction,
    actor: Actor,
    action: Change,
    resource: str,
    details: str,
    *,
    marked: bool = False,
) -> None:
    """A marked entry gets a random id, since a gap in the ids would reveal it to outsiders."""
    tx.count("audit", actor.org_id)
    tx.defer(
        f"""INSERT INTO audit
                (id, at, org_id, action, resource, details, api_key, actor, ip, marked)
            OVERRIDING SYSTEM VALUE
            VALUES ({"%(id)s" if marked else "DEFAULT"}, %(now)s, %(org_id)s, %(action)s,
                    %(resource)s, %(details)s, %(api_key)s, %(name)s, %(ip)s, %(marked)s)""",
        id=2**62 + secrets.randbits(62) if marked else None,
        marked=marked,
        now=tx.now,
        action=action,
        resource=resource,
        details=details[:1000],
        **msgspec.structs.asdict(actor),
    )


async def page(
    db: Queries,
    org_id: str | None,
    marked_org: str | None,
    action: str | None,
    since: Timestamp | None,
    window: Window,
) -> Collection[AuditEntry]:
    """Marked entries are left out, except those of `marked_org`."""
    hidden, total = "marked AND org_id IS DISTINCT FROM %(marked_org)s", None
    if not (action or since):
        # In one statement, or the total could reveal a marked entry written meanwhile.
        own = Where(marked_org=marked_org).equal(org_id=org_id)
        total = await db.value(
            f"""SELECT coalesce(sum(value), 0)::bigint
                    - (SELECT count(*) FROM audit WHERE {hidden} AND {own})
                FROM (SELECT key AS org_id, value FROM counters WHERE name = 'audit') counted
                WHERE {own}""",
            **own.params,
        )
    shown = Where(f"NOT ({hidden})", marked_org=marked_org)
    return await db.page(
        AuditEntry,
        select="""'audit_' || id AS id, action, resource, api_key, actor, ip, count,
                  CASE WHEN tally IS NULL THEN details
                       ELSE 'Requests in this minute: ' || count END AS details, at AS timestamp""",
        source="audit",
        where=shown.equal(org_id=org_id, action=action).given("at > %(since)s", since=since),
        order="at DESC, audit.id DESC",
        window=window,
        total=total,
    )


def command_line(org_id: str) -> Actor:
    return Actor(org_id, "command line")
