from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_fleet.delivery.channels import destinations, messages, sender, store
from vedette_fleet.delivery.stream.event_types import EVENT_TYPES
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import acting_for
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.db.queries import Queries
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, Invalid, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged, PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.channels import (
    Channel,
    ChannelTest,
    CreatedChannel,
    Delivery,
    DeliveryStatus,
    NewChannel,
)
from vedette_schema.fleet import Connected, Resync
from vedette_schema.wire import Collection, Message, Success

# These two concern one stream connection and are never logged, so no channel could get them.
_SUBSCRIBABLE = EVENT_TYPES - {Connected.NAME, Resync.NAME}


class DeliveryQuery(Paged):
    status: DeliveryStatus | None = None


@post("/api/channels", guards=[requires("admin")], opt={"rate": "write"})
async def create_channel(
    call: NamedDependency[Call],
    data: JSONBody[NewChannel],
    settings: NamedDependency[FleetSettings],
    vault: NamedDependency[Vault],
) -> Success[CreatedChannel]:
    """Add a webhook, Slack or e-mail channel. A webhook's secret is shown only in this answer."""
    events = {name.lower() for name in data.events}
    if events - _SUBSCRIBABLE:
        raise Invalid(f"events: expected some of {', '.join(sorted(_SUBSCRIBABLE))}")
    org = await acting_for(call, data.org_id)
    url, target = destinations.checked(data, org, settings)
    channel = CreatedChannel(
        id=new_id("channel"),
        org_id=org.id,
        name=data.name,
        kind=data.type,
        type="slack" if data.type == "slack" else "webhook",
        target=target,
        events=sorted(events),
        created_at=call.now,
        secret=messages.new_secret() if data.type == "webhook" else None,
    )
    sealed_url = vault.seal(url, channel.id)
    sealed_secret = vault.seal(channel.secret, channel.id) if channel.secret else None
    async with call.db.transaction() as tx:
        await tx.lock(f"channels:{org.id}")
        taken = await store.names(tx, org.id)
        if channel.name in taken:
            raise Conflict("name: the organisation already has a channel of this name")
        if len(taken) >= settings.max_channels:
            raise Invalid(f"The organisation has the limit of {settings.max_channels} channels.")
        await store.insert(tx, channel, sealed_url, sealed_secret)
        call.audit(tx, "create", "channels", f"{channel.name}: {channel.target}", org.id)
    return success(channel)


@get(
    "/api/channels",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_channels(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Channel]:
    """List your organisation's channels, newest first."""
    return await store.page(call.db, call.scope(params.org_id), params.window)


@delete(
    "/api/channels/{id:str}", guards=[requires("admin")], opt={"rate": "write"}, status_code=200
)
async def delete_channel(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Delete a channel, with its log and whatever it has not yet been sent."""
    async with call.db.transaction() as tx:
        channel = await _find(tx, call, id)
        await store.delete(tx, id)
        call.audit(tx, "delete", "channels", channel.name, channel.org_id)
    return success(Message("Channel deleted."))


@get(
    "/api/channels/{id:str}/deliveries",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(DeliveryQuery)},
)
async def list_deliveries(
    call: NamedDependency[Call], id: FromPath[str], params: NamedDependency[DeliveryQuery]
) -> Collection[Delivery]:
    """List a channel's deliveries, newest first."""
    await _find(call.db, call, id)
    return await store.deliveries(call.db, id, params.status, params.window)


@post(
    "/api/channels/{id:str}/test",
    guards=[requires("admin")],
    opt={"rate": "write"},
    status_code=200,
)
async def test_channel(
    call: NamedDependency[Call],
    id: FromPath[str],
    settings: NamedDependency[FleetSettings],
    channel_tests: NamedDependency[FairQueue],
) -> Success[ChannelTest]:
    """Send a channel a test message now, and say whether its receiver took it."""
    channel = await _find(call.db, call, id)
    if (receiver := await store.receiver(call.db, id)) is None:
        raise NotFound("No such channel.")
    async with call.in_queue(channel_tests):
        error = await sender.send_test(call.runtime, receiver, settings)
    async with call.db.transaction() as tx:
        await store.note_result(tx, id, error)
        call.audit(tx, "update", "channels", f"{channel.name}: tested", channel.org_id)
    return success(ChannelTest(error is None, error))


async def _find(db: Queries, call: Call, channel_id: str) -> Channel:
    if channel := await store.get(db, channel_id, call.scope()):
        return channel
    raise NotFound("No such channel.")


router = Router(
    "/",
    tags=["Channels"],
    route_handlers=[create_channel, list_channels, delete_channel, list_deliveries, test_channel],
)
