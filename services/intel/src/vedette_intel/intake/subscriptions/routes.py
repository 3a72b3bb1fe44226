import msgspec
from litestar import Router, delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.settings import DomainSettings
from vedette_intel.evidence import erasure
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import retraction
from vedette_intel.evidence.retractions.store import Target
from vedette_intel.indicators.marked.visibility import Clearance, ceiling_of
from vedette_intel.intake.subscriptions import comparison, edits, store, views
from vedette_intel.intake.subscriptions.store import StoredSubscription
from vedette_intel.settings import IntelSettings
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, LimitReached, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.intel import ImportOptions, Retracted
from vedette_schema.markings import rank
from vedette_schema.subscriptions import NewSubscription, Refresh, Subscription, SubscriptionChange
from vedette_schema.wire import Collection, Success, encode, narrow


class SubscriptionQuery(Paged, kw_only=True):
    compare: bool = False


@post("/api/subscriptions", guards=[requires("operator")], opt={"rate": "write"})
async def subscribe(
    call: NamedDependency[Call],
    data: JSONBody[NewSubscription],
    vault: NamedDependency[Vault],
    settings: NamedDependency[IntelSettings],
) -> Success[Subscription]:
    """Fetch a file, a MISP feed, a TAXII collection or a change feed now and on a schedule.

    `source` defaults to the address's host.
    """
    host, header = edits.checked_host(data.url, call.runtime.part(DomainSettings)), data.header
    options = narrow(data, ImportOptions, source=data.source or host)
    subscription_id = new_id("sub")
    async with call.db.transaction() as tx:
        subscription = StoredSubscription(
            id=subscription_id,
            org_id=call.caller.org.id,
            sealed_url=vault.seal(data.url, subscription_id),
            options=msgspec.Raw(encode(options)),
            header_name=header.name if header else None,
            sealed_header=vault.seal(header.value.strip(), subscription_id) if header else None,
            interval_minutes=data.interval_minutes,
            created_at=tx.now,
            due_at=tx.now,
        )
        await _refuse_repeat(tx, subscription, data.url, vault)
        if await store.count(tx, subscription.org_id) >= settings.max_subscriptions:
            raise LimitReached(settings.max_subscriptions, "subscriptions", "Remove one.")
        await store.insert(tx, subscription)
        call.audit(
            tx, "create", "subscriptions", f"{subscription.id}: {host}", marked=rank(data.tlp) > 0
        )
    return success(views.subscription(subscription, call, call.now))


@get(
    "/api/subscriptions",
    guards=[requires("operator")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(SubscriptionQuery)},
)
async def list_subscriptions(
    call: NamedDependency[Call], params: NamedDependency[SubscriptionQuery]
) -> Collection[Subscription]:
    """List the subscriptions, with how each last went.

    With `compare`, each has its `contribution`, which takes a pass over all their entries.
    """
    page = await store.page(call.db, call.caller.org.id, ceiling_of(call), params.window)
    ids, compared = [each.id for each in page.data], {}
    if params.compare and ids:
        compared = await comparison.contributions(call.db, ids, Clearance.of(call), call.now)
    shown = [views.subscription(each, call, call.now, compared.get(each.id)) for each in page.data]
    return params.window.of(shown, page.pagination.total)


@get("/api/subscriptions/{id:str}", guards=[requires("operator")], opt={"rate": "lookup"})
async def get_subscription(call: NamedDependency[Call], id: FromPath[str]) -> Success[Subscription]:
    """Show a subscription. Its secret header's value is never shown."""
    return success(views.subscription(await _find(call.db, call, id), call, call.now))


@patch("/api/subscriptions/{id:str}", guards=[requires("operator")], opt={"rate": "write"})
async def change_subscription(
    call: NamedDependency[Call],
    id: FromPath[str],
    data: JSONBody[SubscriptionChange],
    vault: NamedDependency[Vault],
) -> Success[Subscription]:
    """Pause, resume or edit a subscription. Unless it is paused, it is fetched now.

    Changed options reach its entries with the next fetch that succeeds.
    """
    async with call.db.transaction() as tx:
        found = await _find(tx, call, id, lock=True)
        names = {"paused": "paused" if data.paused else "resumed"}
        note = ", ".join(names.get(each, each) for each in edits.given(data))
        if data.url is not msgspec.UNSET:
            note += f" ({edits.checked_host(data.url, call.runtime.part(DomainSettings))})"
            await _refuse_repeat(tx, found, data.url, vault)
        edits.apply(found, data, Clearance.of(call), vault)
        found.due_at = tx.now
        await store.update(tx, found)
        call.audit(tx, "update", "subscriptions", f"{id}: {note}", marked=views.marking(found) > 0)
        return success(views.subscription(found, call, tx.now))


@post(
    "/api/subscriptions/{id:str}/refresh",
    guards=[requires("operator")],
    opt={"rate": "write"},
    status_code=200,
)
async def refresh_subscription(
    call: NamedDependency[Call], id: FromPath[str], data: JSONBody[Refresh]
) -> Success[Subscription]:
    """Have it fetched now. With `force`, a file that has shrunk or changed is accepted."""
    async with call.db.transaction() as tx:
        await store.make_due(tx, id, force=data.force)
        found, note = await _find(tx, call, id), f"{id}: refresh{', forced' * data.force}"
        if found.paused:
            raise Conflict("The subscription is paused. Resume it first.")
        call.audit(tx, "update", "subscriptions", note, marked=views.marking(found) > 0)
        return success(views.subscription(found, call, tx.now))


@delete(
    "/api/subscriptions/{id:str}",
    guards=[requires("operator")],
    opt={"rate": "write"},
    status_code=200,
)
async def unsubscribe(
    call: NamedDependency[Call], id: FromPath[str], recorder: NamedDependency[ReportRecorder]
) -> Success[Retracted]:
    """End a subscription, and delete all of its evidence."""
    found = await _find(call.db, call, id)
    target = Target(None, found.id, None, insider=call.caller.org.id)
    # Retract before deleting the subscription, so that an interrupted request can be repeated.
    # Erase afterwards too, in case a running sync has added claims.
    result = await retraction.retract(call.db, recorder.claims, target)
    async with call.db.transaction() as tx:
        await store.delete(tx, id)
        call.audit(tx, "delete", "subscriptions", id, marked=views.marking(found) > 0)
    async for _ in erasure.erase(call.db, recorder.claims, id):
        pass
    return success(result)


async def _find(
    db: Queries, call: Call, subscription_id: str, *, lock: bool = False
) -> StoredSubscription:
    subscription = await store.get(db, subscription_id, lock=lock)
    if subscription and Clearance.of(call).sees(subscription.org_id, views.marking(subscription)):
        return subscription
    raise NotFound("No such subscription.")


async def _refuse_repeat(tx: Transaction, own: StoredSubscription, url: str, vault: Vault) -> None:
    rivals = await store.lock_rivals(tx, own.org_id)
    if any(rival.id != own.id and views.url(rival, vault) == url for rival in rivals):
        raise Conflict("url: has a subscription already")


router = Router(
    "/",
    tags=["Subscriptions"],
    route_handlers=[
        subscribe,
        list_subscriptions,
        get_subscription,
        change_subscription,
        refresh_subscription,
        unsubscribe,
    ],
)
