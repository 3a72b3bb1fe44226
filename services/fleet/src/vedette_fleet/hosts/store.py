"""SQL for what agents say of their hosts."""

import msgspec
from msgspec.structs import asdict

from vedette_fleet.hosts.twins import Holder
from vedette_runtime.db.queries import columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.fleet import HostState

_SAVED = [*dict.fromkeys(HostState.__struct_fields__ + Holder.__struct_fields__), "host_digest"]


class Locked(Holder):
    id: str
    org_id: str
    hostname: str


class Addresses(msgspec.Struct):
    id: str
    org_id: str
    own: list[str]
    never_block: list[str]


class Reported(msgspec.Struct):
    state: HostState
    digest: str


async def lock(tx: Transaction, ids: list[str]) -> list[Locked]:
    sql = f"""SELECT {columns(Locked)} FROM agents WHERE id = ANY(%(ids)s)
              ORDER BY id FOR NO KEY UPDATE"""
    return await tx.all(Locked, sql, ids=ids)


async def save(tx: Transaction, hosts: list[tuple[Locked, Reported]]) -> None:
    rows = [
        asdict(host.state) | asdict(agent) | {"host_digest": host.digest} for agent, host in hosts
    ]
    await tx.execute(
        f"""UPDATE agents SET {", ".join(f"{name} = new.{name}" for name in _SAVED)}
            FROM json_populate_recordset(NULL::agents, %(rows)s) new WHERE agents.id = new.id""",
        rows=records(rows),
    )


async def addresses(tx: Transaction, ids: list[str]) -> list[Addresses]:
    sql = """SELECT id, org_id, addresses || ip || connects_from AS own, never_block
             FROM agents WHERE id = ANY(%(ids)s)"""
    return await tx.all(Addresses, sql, ids=ids)
