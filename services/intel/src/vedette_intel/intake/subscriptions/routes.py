import re

import httpx
import msgspec

from vedette_domain.outbound import airgap_refusal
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
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import ImportOptions, Retracted
from vedette_schema.markings import rank
from vedette_schema.subscriptions import NewSubscription, Refresh, Subscription
from vedette_schema.wire import Collection, encode, narrow

routes = Routes("Subscriptions")
_HOST = re.compile(r"[\w.:-]{1,253}")


@routes.post("/api/subscriptions", allow="operator", rate="write", status=201)
async def subscribe(
    call: Call, body: NewSubscription, vault: Vault, settings: IntelSettings
) -> Subscription:
    """Fetch a file, a TAXII collection or a change feed now and on a schedule.

    `source` defaults to the address's host.
    """
    host, header = _host(body.url), body.header
    if cause := airgap_refusal(host, call.runtime.settings):
        raise Invalid(f"url: {cause}")
    options = narrow(body, ImportOptions, source=body.source or host)
    subscription_id = new_id("sub")
    async with call.db.transaction() as tx:
        subscription = StoredSubscription(
            id=subscription_id,
            org_id=call.caller.org.id,
            sealed_url=vault.seal(body.url, subscription_id),
            options=msgspec.Raw(encode(options)),
            header_name=header.name if header else None,
            sealed_header=vault.seal(header.value.strip(), subscription_id) if header else None,
            interval_minutes=body.interval_minutes,
            created_at=tx.now,
            due_at=tx.now,
        )
        rivals = await store.lock_rivals(tx, subscription.org_id)
        if any(views.url(rival, vault) == body.url for rival in rivals):
            raise Conflict("url: has a subscription already")
        if await store.count(tx, subscription.org_id) >= settings.max_subscriptions:
            raise LimitReached(settings.max_subscriptions, "subscriptions", "Remove one.")
        await store.insert(tx, subscription)
        call.audit(
            tx, "create", "subscriptions", f"{subscription.id}: {host}", marked=rank(body.tlp) > 0
        )
    return views.subscription(subscription, call, call.now)


@routes.get("/api/subscriptions", allow="operator", rate="list")
async def list_subscriptions(call: Call, query: Paged) -> Collection[Subscription]:
    """List the subscriptions, with how each last went."""
    page = await store.page(call.db, call.caller.org.id, ceiling_of(call), query.window)
    shown = [views.subscription(each, call, call.now) for each in page.data]
    return query.window.of(shown, page.pagination.total)


@routes.get("/api/subscriptions/{id}", allow="operator", rate="lookup")
async def get_subscription(call: Call, id: str) -> Subscription:
    """Show a subscription. Its secret header's value is never shown."""
    return views.subscription(await _find(call.db, call, id), call, call.now)


@routes.post("/api/subscriptions/{id}/refresh", allow="operator", rate="write")
async def refresh_subscription(call: Call, id: str, body: Refresh) -> Subscription:
    """Have it fetched now. With `force`, a file that has shrunk or changed is accepted."""
    async with call.db.transaction() as tx:
        await store.make_due(tx, id, force=body.force)
        found, note = await _find(tx, call, id), f"{id}: refresh{', forced' * body.force}"
        call.audit(tx, "update", "subscriptions", note, marked=views.marking(found) > 0)
        return views.subscription(found, call, tx.now)


@routes.delete("/api/subscriptions/{id}", allow="operator", rate="write")
async def unsubscribe(call: Call, id: str, recorder: ReportRecorder) -> Retracted:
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
    return result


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
