import re

import httpx
import msgspec
from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.outbound import airgap_refusal
from vedette_domain.settings import DomainSettings
from vedette_intel.evidence import erasure
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import retraction
from vedette_intel.evidence.retractions.store import Target
from vedette_intel.indicators.marked.visibility import Clearance, ceiling_of
from vedette_intel.intake.subscriptions import store, views
from vedette_intel.intake.subscriptions.store import StoredSubscription
from vedette_intel.settings import IntelSettings
from vedette_runtime.db.queries import Queries
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, Invalid, LimitReached, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.intel import ImportOptions, Retracted
from vedette_schema.markings import rank
from vedette_schema.subscriptions import NewSubscription, Refresh, Subscription
from vedette_schema.wire import Collection, Success, encode, narrow

_HOST = re.compile(r"[\w.:-]{1,253}")


@post("/api/subscriptions", guards=[requires("operator")], opt={"rate": "write"})
async def subscribe(
    call: NamedDependency[Call],
    data: JSONBody[NewSubscription],
    vault: NamedDependency[Vault],
    settings: NamedDependency[IntelSettings],
) -> Success[Subscription]:
    """Fetch a file, a TAXII collection or a change feed now and on a schedule.

    `source` defaults to the address's host.
    """
    host, header = _host(data.url), data.header
    if cause := airgap_refusal(host, call.runtime.part(DomainSettings)):
        raise Invalid(f"url: {cause}")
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
        rivals = await store.lock_rivals(tx, subscription.org_id)
        if any(views.url(rival, vault) == data.url for rival in rivals):
            raise Conflict("url: has a subscription already")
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
    dependencies={"params": provide_query(Paged)},
)
async def list_subscriptions(
    call: NamedDependency[Call], params: NamedDependency[Paged]
) -> Collection[Subscription]:
    """List the subscriptions, with how each last went."""
    page = await store.page(call.db, call.caller.org.id, ceiling_of(call), params.window)
    shown = [views.subscription(each, call, call.now) for each in page.data]
    return params.window.of(shown, page.pagination.total)


@get("/api/subscriptions/{id:str}", guards=[requires("operator")], opt={"rate": "lookup"})
async def get_subscription(call: NamedDependency[Call], id: FromPath[str]) -> Success[Subscription]:
    """Show a subscription. Its secret header's value is never shown."""
    return success(views.subscription(await _find(call.db, call, id), call, call.now))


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


async def _find(db: Queries, call: Call, subscription_id: str) -> StoredSubscription:
    subscription = await store.get(db, subscription_id)
    if subscription and Clearance.of(call).sees(subscription.org_id, views.marking(subscription)):
        return subscription
    raise NotFound("No such subscription.")


def _host(text: str) -> str:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    host = url.raw_host.decode()
    if url.scheme not in ("http", "https") or not _HOST.fullmatch(host) or (url.port or 0) > 65535:
        raise Invalid("url: expected an address that begins with http:// or https://")
    return host


router = Router(
    "/",
    tags=["Subscriptions"],
    route_handlers=[
        subscribe,
        list_subscriptions,
        get_subscription,
        refresh_subscription,
        unsubscribe,
    ],
)
