from vedette_fleet.enforcement.blocklist import host_blocks
from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.blocks import explanation, manual
from vedette_fleet.enforcement.blocks.unblock import unblock
from vedette_fleet.enforcement.policies.rules import duration
from vedette_fleet.fields import one_address
from vedette_fleet.records.agents import lookup
from vedette_fleet.records.intel.link import IntelLink
from vedette_fleet.settings import FleetSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import InOrg, Limit, Paged, PagedInOrg
from vedette_runtime.web.routing import Routes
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
from vedette_schema.wire import Collection, Message

routes = Routes("Blocks")


class BlockQuery(PagedInOrg):
    status: BlockStatus | None = None
    value: str | None = None
    scope: BlockScope | None = None
    agent_id: str | None = None


class HostBlockQuery(Paged):
    MAX_LIMIT = 1000

    limit: Limit = 1000


class WhyQuery(InOrg, kw_only=True):
    value: str


@routes.post("/api/blocks", allow="analyst", rate="write", status=201, idempotent=True)
async def create_block(call: Call, body: NewBlock, settings: FleetSettings) -> BlockDetail:
    """Block one address on all of your agents. One that must not be blocked is `withheld`."""
    address, lasts = one_address(body.value, "value"), duration(body.duration)
    org, by = await call.acting_for(body.org_id), call.caller.credential.name

    async def block(tx: Transaction) -> str:
        made = block_lifecycle.draft(org.id, address, body.reason, by, tx.now, lasts)
        await manual.add(tx, made, settings.max_manual_blocks)
        call.audit(tx, "create", "blocks", f"{address} ({made.status}): {body.reason}", org.id)
        return made.id

    return await get_block(call, await call.once(str, block))


@routes.get("/api/blocks", allow="viewer", rate="list")
async def list_blocks(call: Call, query: BlockQuery) -> Collection[Block]:
    """List fleet's blocks and each host's own, also those that ended or were withheld."""
    filters = {
        "status": query.status,
        "value": query.value and one_address(query.value, "value"),
        "scope": query.scope,
        "agent_id": query.agent_id,
    }
    return await blocks.page(call.db, call.scope(query.org_id), filters, query.window)


@routes.get("/api/blocks/{id}", allow="viewer", rate="list")
async def get_block(call: Call, id: str) -> BlockDetail:
    """Show a block, and which agents enforce its latest change."""
    return await explanation.of_block(call, await _find(call, id))


@routes.delete("/api/blocks/{id}", allow="analyst", rate="write")
async def lift_block(call: Call, id: str, intel: IntelLink) -> BlockDetail:
    """Lift a block that is in force, by unblocking its address as `POST /api/unblock` does."""
    block = await _find(call, id)
    if block.status == "active":
        await unblock(call, block.org_id, block.value, intel)
    return await get_block(call, id)


@routes.get("/api/why", allow="viewer", rate="list")
async def explain_address(call: Call, query: WhyQuery) -> AddressStanding:
    """Name all that blocks or spares an address, and the events behind it."""
    org_id = call.scope(query.org_id) or call.caller.org.id
    address = one_address(query.value, "value")
    return await explanation.of_address(call, org_id, address)


@routes.post("/api/unblock", allow="analyst", rate="write")
async def unblock_address(call: Call, body: UnblockRequest, intel: IntelLink) -> AddressStanding:
    """End an address's fleet and host blocks, and withdraw what your agents told intel of it.

    New events can block it again. If others still list it, `listed` is true and `warnings` say who.
    """
    address = one_address(body.value, "value")
    org = await call.acting_for(body.org_id)
    await unblock(call, org.id, address, intel)
    return await explanation.of_address(call, org.id, address)


@routes.post("/api/agents/{agent_id}/blocks", allow="agent", rate="write", idempotent=True)
async def report_host_blocks(
    call: Call, agent_id: str, body: HostBlocks, settings: FleetSettings
) -> Message:
    """Report blocks that a host has made, or ended early, by its own rules."""
    agent = await lookup.find(call.db, call, agent_id)
    for index, block in enumerate(body.blocks):
        block.value = one_address(block.value, f"blocks[{index}].value")

    async def record(tx: Transaction) -> Message:
        call.charge_storage(tx, agent.id)
        await host_blocks.record(tx, agent, body.blocks, settings.max_host_blocks)
        return Message("The blocks are recorded.")

    return await call.once(Message, record)


@routes.get("/api/agents/{agent_id}/blocks", allow=("viewer", "agent"), rate="list")
async def get_host_blocks(
    call: Call, agent_id: str, query: HostBlockQuery
) -> Collection[HostBlock]:
    """List a host's own blocks that are in force, for an agent that has lost its record.

    Those that end last come first, up to 1,000 to a page.
    """
    await lookup.find(call.db, call, agent_id)
    return await blocks.page_of_host(call.db, agent_id, query.window)


async def _find(call: Call, block_id: str) -> blocks.StoredBlock:
    if block := await blocks.get(call.db, block_id, call.scope()):
        return block
    raise NotFound("No such block.")
