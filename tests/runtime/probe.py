"""A service of the runtime alone, so that its tests outlive changes to the real features.

It stands in for fleet, whose database role it borrows. The runtime reads handlers' annotations.
"""

from contextlib import contextmanager
from typing import Literal

from tests.support.world import new_world
from vedette_domain.object_limits import object_limit
from vedette_runtime.access import tokens
from vedette_runtime.errors import Invalid
from vedette_runtime.service import Service
from vedette_runtime.settings import Settings
from vedette_runtime.web.call import Call
from vedette_runtime.web.documents import Document
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.events import Event
from vedette_schema.wire import Confidence, Count, FreeText, Name, Object, Severity, Timestamp, Wire

routes = Routes("Probe")


class Item(Wire):
    name: Name


class Form(Wire):
    name: Name | None = None
    count: Count = 7
    share: Confidence | None = None
    severity: Severity = "low"
    order: Literal["value", "lastSeen"] = "value"
    at: Timestamp | None = None
    items: list[Item] = []
    details: Object | None = None
    said: FreeText | None = None


class Noted(Event):
    NAME = "noted"
    name: Name


@routes.post("/echo", allow="anyone", rate="write")
async def echo_body(call: Call, body: Form) -> Form:
    object_limit(call).check(body.details, "details")
    return body


@routes.get("/echo", allow="anyone", rate="lookup")
async def echo_query(query: Form) -> Form:
    return query


@routes.get("/address", allow="anyone", rate="lookup")
async def address(call: Call) -> str:
    return call.address


@routes.get("/document", allow="anyone", rate="feed", produces="text/plain")
async def document(call: Call) -> Reply:
    return Document.of(b"line\n" * 100_000, "text/plain").reply(call.headers)


@routes.post("/notes", allow="reporter", rate="write", status=201, idempotent=True)
async def add_note(call: Call, body: Item) -> str:
    async def work(tx):
        call.audit(tx, "create", "notes", body.name)
        tx.emit(Noted(body.name))
        tx.emit(Noted(body.name))
        # Widens the moment in which a twin or another writer can come between.
        drawn = await tx.value("SELECT gen_random_uuid()::text FROM pg_sleep(0.01)")
        if body.name == "refused":
            raise Invalid("name: is refused")
        if body.name == "crash":
            raise RuntimeError("an inner detail")
        return drawn

    return await call.once(str, work)


def probe_service(wire=lambda runtime, settings: None):
    return Service("fleet", "A probe.", Settings, [routes], wire)


@contextmanager
def probe_world(cluster, folder, **settings):
    with new_world(cluster, folder, "fleet", **settings) as world:
        world.stop()
        world.start("fleet", probe_service())
        yield world


def local_key(world, role, org_id="default", service="fleet", **fields):
    now = world.clock.now()
    token, key = tokens.mint("key", org_id=org_id, role=role, name="probe", now=now, **fields)
    world.transact(service, lambda tx: probe_service().keys.grant(tx, key))
    return token
