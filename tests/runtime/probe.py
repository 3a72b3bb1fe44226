"""A service of the runtime alone, so that its tests outlive changes to the real features.

It stands in for fleet, whose database role it borrows. Litestar reads handlers' annotations.
"""

from contextlib import contextmanager
from typing import Literal

from litestar import Response, Router, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from tests.support.world import new_world
from vedette_domain.account_copy.directory import follow_account
from vedette_domain.documents import Document
from vedette_domain.object_limits import object_limit
from vedette_domain.settings import DomainSettings
from vedette_runtime.access import tokens
from vedette_runtime.errors import Invalid
from vedette_runtime.service import Service
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.events import Event
from vedette_schema.wire import (
    Confidence,
    Count,
    FreeText,
    Name,
    Object,
    Severity,
    Success,
    Timestamp,
    Wire,
)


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


@post("/echo", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200)
async def echo_body(call: NamedDependency[Call], data: JSONBody[Form]) -> Success[Form]:
    object_limit(call).check(data.details, "details")
    return success(data)


@get(
    "/echo",
    guards=[requires("anyone")],
    opt={"rate": "lookup"},
    dependencies={"params": provide_query(Form)},
)
async def echo_query(params: NamedDependency[Form]) -> Success[Form]:
    return success(params)


@get("/address", guards=[requires("anyone")], opt={"rate": "lookup"})
async def address(call: NamedDependency[Call]) -> Success[str]:
    return success(call.address)


@get("/document", guards=[requires("anyone")], opt={"rate": "feed"}, media_type="text/plain")
async def document(call: NamedDependency[Call]) -> Response[bytes]:
    return Document.of(b"line\n" * 100_000, "text/plain").response(call.headers)


@post("/notes", guards=[requires("reporter")], opt={"rate": "write", "idempotent": True})
async def add_note(call: NamedDependency[Call], data: JSONBody[Item]) -> Success[str]:
    async def work(tx):
        call.audit(tx, "create", "notes", data.name)
        tx.emit(Noted(data.name))
        tx.emit(Noted(data.name))
        # Widens the moment in which a twin or another writer can come between.
        drawn = await tx.value("SELECT gen_random_uuid()::text FROM pg_sleep(0.01)")
        if data.name == "refused":
            raise Invalid("name: is refused")
        if data.name == "crash":
            raise RuntimeError("an inner detail")
        return drawn

    return success(await call.once(str, work))


router = Router(
    "/", tags=["Probe"], route_handlers=[echo_body, echo_query, address, document, add_note]
)


def probe_service(wire=lambda runtime, settings: None):
    def wire_like_fleet(runtime, settings):
        follow_account(runtime, settings)
        wire(runtime, settings)

    return Service("fleet", "A probe.", DomainSettings, [router], wire_like_fleet)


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
