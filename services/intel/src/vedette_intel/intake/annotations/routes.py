from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_intel.indicators.context import store
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.intake.annotations import editing
from vedette_intel.settings import IntelSettings
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.intel import Annotation, AnnotationKind, NewAnnotations
from vedette_schema.wire import Collection, Message, Success


class AnnotationQuery(Paged):
    value: str | None = None
    kind: AnnotationKind | None = None


@post("/api/annotations", guards=[requires("analyst")], opt={"rate": "write"})
async def annotate(
    call: NamedDependency[Call],
    data: JSONBody[NewAnnotations],
    lookups: NamedDependency[Lookups],
    settings: NamedDependency[IntelSettings],
) -> Success[list[Annotation]]:
    """Add tags or a note to a stored value, for your organisation alone.

    One that the value already has (a tag, in any case) is returned and not added again.
    """
    return success(await editing.add(call, data, lookups, settings.max_annotations))


@get(
    "/api/annotations",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(AnnotationQuery)},
)
async def list_annotations(
    call: NamedDependency[Call],
    params: NamedDependency[AnnotationQuery],
    lookups: NamedDependency[Lookups],
) -> Collection[Annotation]:
    """List your organisation's tags and notes, newest first. An operator sees no other's."""
    value = None
    if params.value is not None:
        value = (await lookups.resolve(params.value, db=reader(call))).value
    return await store.page(call.db, Audience.of(call), value, params.kind, params.window)


@delete(
    "/api/annotations/{id:str}",
    guards=[requires("analyst")],
    opt={"rate": "write"},
    status_code=200,
)
async def delete_annotation(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Remove a tag or a note of your organisation's."""
    gone = await editing.delete(call, id)
    return success(Message(f"The {gone.kind} on {gone.value} is removed."))


router = Router(
    "/", tags=["Tags and notes"], route_handlers=[annotate, list_annotations, delete_annotation]
)
