from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.entitlements import charge_body
from vedette_domain.protected.breadth import is_very_wide
from vedette_fleet.enforcement.blocklist import host_blocks
from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.blocks import explanation, manual
from vedette_fleet.enforcement.blocks.unblock import unblock
from vedette_fleet.enforcement.policies.rules import duration
from vedette_fleet.fields import address_or_range
from vedette_fleet.records.agents import lookup
from vedette_fleet.records.intel.link import IntelLink
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import acting_for
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg, Limit, Paged, PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.addresses import AddressStanding, UnblockRequest
from vedette_schema.blocks import (
    Block,
    BlockDetail,
    BlockScope,
    BlockStatus,
    HostBlock,
    HostBlocks,
    NewBlock,
)
from vedette_schema.wire import Collection, Message, Success


class BlockQuery(PagedInOrg):
    status: BlockStatus | None = None
    value: str | None = None
    scope: BlockScope | None = None
    agent_id: str | None = None
    simulated: bool | None = None


class HostBlockQuery(Paged):
    MAX_LIMIT = 1000

    limit: Limit = 1000


class WhyQuery(InOrg, kw_only=True):
    value: str


@post("/api/blocks", guards=[requires("analyst")], opt={"rate": "write", "idempotent": True})
async def create_block(
    call: NamedDependency[Call], data: JSONBody[NewBlock], settings: NamedDependency[FleetSettings]
) -> Success[BlockDetail]:
    """Block an address or a range on all of your agents, or record it as `withheld`.

    What must not be blocked is cut out of a range, and named in `warnings`. A very wide range is
    400 unless `confirm` is true.
    """
    target, lasts = address_or_range(data.value, "value"), duration(data.duration)
    if is_very_wide(target) and not data.confirm:
        raise Invalid(
            f"value: {target.value} is a very wide range, which many unrelated people share. "
            'If you mean to block them all, send "confirm": true.',
            "confirmation_required",
        )
    org, by = await acting_for(call, data.org_id), call.caller.credential.name

    async def block(tx: Transaction) -> str:
        made = block_lifecycle.draft(org.id, target.value, data.reason, by, tx.now, lasts)
        await manual.add(tx, made, settings.max_manual_blocks)
        call.audit(tx, "create", "blocks", f"{made.value} ({made.status}): {data.reason}", org.id)
        return made.id

    return success(await _detail(call, await call.once(str, block)))


@get(
    "/api/blocks",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(BlockQuery)},
)
async def list_blocks(
    call: NamedDependency[Call], params: NamedDependency[BlockQuery]
) -> Collection[Block]:
    """List fleet's blocks and each host's own, also those that ended or were withheld.

    `value` finds the blocks of an address or range, and those of ranges around it.
    """
    value = address_or_range(params.value, "value").value if params.value else None
    filters = {
        "status": params.status,
        "scope": params.scope,
        "simulated": params.simulated,
        "agent_id": params.agent_id,
    }
    return await blocks.page(call.db, call.scope(params.org_id), value, filters, params.window)


@get("/api/blocks/{id:str}", guards=[requires("viewer")], opt={"rate": "list"})
async def get_block(call: NamedDependency[Call], id: FromPath[str]) -> Success[BlockDetail]:
    """Show a block, and which agents enforce its latest change."""
    return success(await _detail(call, id))


@delete(
    "/api/blocks/{id:str}", guards=[requires("analyst")], opt={"rate": "write"}, status_code=200
)
async def lift_block(
    call: NamedDependency[Call], id: FromPath[str], intel: NamedDependency[IntelLink]
) -> Success[BlockDetail]:
    """Lift a block that is in force, by unblocking its value as `POST /api/unblock` does."""
    block = await _find(call, id)
    if block.status == "active":
        await unblock(call, block.org_id, block.value, intel)
    return success(await _detail(call, id))


@get(
    "/api/why",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(WhyQuery)},
)
async def explain_address(
    call: NamedDependency[Call], params: NamedDependency[WhyQuery]
) -> Success[AddressStanding]:
    """Name all that blocks or spares an address or range, and the events behind it."""
    org_id = call.scope(params.org_id) or call.caller.org.id
    address = address_or_range(params.value, "value").value
    return success(await explanation.of_address(call, org_id, address))


@post("/api/unblock", guards=[requires("analyst")], opt={"rate": "write"}, status_code=200)
async def unblock_address(
    call: NamedDependency[Call], data: JSONBody[UnblockRequest], intel: NamedDependency[IntelLink]
) -> Success[AddressStanding]:
    """End an address's fleet and host blocks, and withdraw what your agents told intel of it.

    New events can block it again. If others still list it, `listed` is true and `warnings` say who.
    A rule's block of its /64 ends too. A person's wider range stays, and `blocked` is then true.
    """
    address = address_or_range(data.value, "value").value
    org = await acting_for(call, data.org_id)
    await unblock(call, org.id, address, intel)
    return success(await explanation.of_address(call, org.id, address))


@post(
    "/api/agents/{agent_id:str}/blocks",
    guards=[requires("agent")],
    opt={"rate": "write", "idempotent": True},
    status_code=200,
)
async def report_host_blocks(
    call: NamedDependency[Call],
    agent_id: FromPath[str],
    data: JSONBody[HostBlocks],
    settings: NamedDependency[FleetSettings],
) -> Success[Message]:
    """Report blocks that a host has made, or ended early, by its own rules."""
    agent = await lookup.find(call.db, call, agent_id)
    for index, block in enumerate(data.blocks):
        target = address_or_range(block.value, f"blocks[{index}].value")
        if is_very_wide(target):
            raise Invalid(f"blocks[{index}].value: is a wider range than a host's rule may block")
        block.value = target.value

    async def record(tx: Transaction) -> Message:
        charge_body(call, tx, agent.id)
        await host_blocks.record(tx, agent, data.blocks, settings.max_host_blocks)
        return Message("The blocks are recorded.")

    return success(await call.once(Message, record))


@get(
    "/api/agents/{agent_id:str}/blocks",
    guards=[requires("viewer", "agent")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(HostBlockQuery)},
)
async def get_host_blocks(
    call: NamedDependency[Call], agent_id: FromPath[str], params: NamedDependency[HostBlockQuery]
) -> Collection[HostBlock]:
    """List a host's own blocks that are in force, for an agent that has lost its record.

    Those that end last come first, up to 1,000 to a page.
    """
    await lookup.find(call.db, call, agent_id)
    return await blocks.page_of_host(call.db, agent_id, params.window)


async def _find(call: Call, block_id: str) -> blocks.StoredBlock:
    if block := await blocks.get(call.db, block_id, call.scope()):
        return block
    raise NotFound("No such block.")


async def _detail(call: Call, id: str) -> BlockDetail:
    return await explanation.of_block(call, await _find(call, id))


router = Router(
    "/",
    tags=["Blocks"],
    route_handlers=[
        create_block,
        list_blocks,
        get_block,
        lift_block,
        explain_address,
        unblock_address,
        report_host_blocks,
        get_host_blocks,
    ],
)
