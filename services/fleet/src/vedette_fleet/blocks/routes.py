from vedette_fleet.blocks import blocking, store
from vedette_fleet.blocks.thresholds import objections
from vedette_fleet.policies.rules import duration
from vedette_fleet.updates import store as updates
from vedette_fleet.updates.receipts import receipt
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Invalid, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.blocks import Block, BlockDetail, BlockStatus, NewBlock
from vedette_schema.indicators import InvalidIndicator, canonical
from vedette_schema.wire import Collection, narrow

routes = Routes("Blocks")


class BlockQuery(PagedInOrg):
    status: BlockStatus | None = None
    value: str | None = None


@routes.post("/api/blocks", allow="analyst", rate="write", status=201, idempotent=True)
async def create_block(call: Call, body: NewBlock) -> BlockDetail:
    """Block one address on all of your agents. One that must not be blocked is `withheld`."""
    address, lasts = _address(body.value), duration(body.duration)
    org, by = await call.acting_for(body.org_id), call.caller.credential.name

    async def block(tx: Transaction) -> str:
        await store.lock(tx, org.id)
        if await store.active(tx, org.id, value=address):
            raise Conflict("value: is blocked already. Lift that block to set another duration.")
        made = blocking.draft(org.id, address, body.reason, by, tx.now, lasts)
        for why in (await objections(tx, org.id, [address], include_private=True)).values():
            blocking.withhold(made, why)
        await blocking.record(tx, org.id, [made])
        call.audit(tx, "create", "blocks", f"{address} ({made.status}): {body.reason}", org.id)
        return made.id

    return await get_block(call, await call.once(str, block))


@routes.get("/api/blocks", allow="viewer", rate="list")
async def list_blocks(call: Call, query: BlockQuery) -> Collection[Block]:
    """List blocks, also those that ended or were withheld."""
    value = query.value and _address(query.value)
    return await store.page(call.db, call.scope(query.org_id), query.status, value, query.window)


@routes.get("/api/blocks/{id}", allow="viewer", rate="list")
async def get_block(call: Call, id: str) -> BlockDetail:
    """Show a block, and which agents have confirmed its latest change."""
    block, warnings = await _find(call, id), []
    if block.status == "withheld":
        warnings.append(f"It was not blocked. {block.outcome}")
    elif block.status != "active" and await updates.listed_among(call.db, [block.value]):
        warnings.append("Intel lists it too, so agents block it unless it is allowlisted.")
    if block.status == "lifted":
        warnings.append("A block that a host made by a rule of its own ends only by allowlisting.")
    confirmed = await receipt(call.db, block.org_id, block.version_at) if block.version_at else None
    return narrow(block, BlockDetail, receipt=confirmed, warnings=warnings)


@routes.delete("/api/blocks/{id}", allow="analyst", rate="write")
async def lift_block(call: Call, id: str) -> BlockDetail:
    """Lift a block. New events can bring another; the allowlist prevents that."""
    block = await _find(call, id)
    async with call.db.transaction() as tx:
        await store.lock(tx, block.org_id)
        active = [b for b in await store.active(tx, block.org_id, value=block.value) if b.id == id]
        await blocking.end(tx, block.org_id, active, "lifted", f"By {call.caller.credential.name}")
        call.audit(tx, "delete", "blocks", block.value, block.org_id)
    return await get_block(call, id)


async def _find(call: Call, block_id: str) -> store.Stored:
    if block := await store.get(call.db, block_id, call.scope()):
        return block
    raise NotFound("No such block.")


def _address(text: str) -> str:
    try:
        address = canonical("ip", text)
    except InvalidIndicator as error:
        raise Invalid(f"value: {error}") from None
    if address.is_range:
        raise Invalid("value: expected one address, not a range")
    return address.value
