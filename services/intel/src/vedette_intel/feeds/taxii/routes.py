from litestar import Response, Router, get
from litestar.di import NamedDependency
from litestar.params import FromPath

from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.feeds.taxii import paging, protocol, stix
from vedette_intel.feeds.taxii.paging import TaxiiQuery
from vedette_intel.reference.taxii import TAXII
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_schema.wire import Object


@get("/", media_type=TAXII)
async def taxii_discovery(call: NamedDependency[Call]) -> Object:
    """Name the one API root."""
    protocol.admit(call)
    return protocol.DISCOVERY


@get("/vedette", media_type=TAXII)
async def taxii_api_root(call: NamedDependency[Call]) -> Object:
    """Describe the API root."""
    protocol.admit(call)
    return protocol.API_ROOT


@get("/vedette/collections", media_type=TAXII)
async def taxii_collections(call: NamedDependency[Call]) -> Object:
    """List the one collection, whose alias is `listed`."""
    protocol.admit(call)
    return {"collections": [protocol.COLLECTION]}


@get("/vedette/collections/{collection:str}", media_type=TAXII)
async def taxii_collection(call: NamedDependency[Call], collection: FromPath[str]) -> Object:
    """Describe the collection."""
    protocol.admit(call, collection)
    return protocol.COLLECTION


@get(
    "/vedette/collections/{collection:str}/manifest",
    media_type=TAXII,
    dependencies={"params": provide_query(TaxiiQuery)},
)
async def taxii_manifest(
    call: NamedDependency[Call],
    collection: FromPath[str],
    params: NamedDependency[TaxiiQuery],
    compactor: NamedDependency[ChangeCompactor],
) -> Response[Object]:
    """List the objects' ids and versions, by date added."""
    protocol.admit(call, collection)
    page = await paging.page(*await compactor.catch_up_for(call), params)
    records = [
        {
            "id": stix.object_id(row.id),
            "date_added": paging.date_added(row),
            "version": row.modified,
            "media_type": protocol.STIX,
        }
        for row in page.rows
    ]
    return page.response("objects", records)


@get(
    "/vedette/collections/{collection:str}/objects",
    media_type=TAXII,
    dependencies={"params": provide_query(TaxiiQuery)},
)
async def taxii_objects(
    call: NamedDependency[Call],
    collection: FromPath[str],
    params: NamedDependency[TaxiiQuery],
    compactor: NamedDependency[ChangeCompactor],
) -> Response[Object]:
    """List what is or was listed as STIX 2.1 indicators, by date added, up to 1,000."""
    protocol.admit(call, collection)
    page = await paging.page(*await compactor.catch_up_for(call), params)
    return page.response("objects", [stix.indicator(row) for row in page.rows])


@get(
    "/vedette/collections/{collection:str}/objects/{id:str}",
    media_type=TAXII,
    dependencies={"params": provide_query(TaxiiQuery)},
)
async def taxii_object(
    call: NamedDependency[Call],
    collection: FromPath[str],
    id: FromPath[str],
    params: NamedDependency[TaxiiQuery],
    compactor: NamedDependency[ChangeCompactor],
) -> Response[Object]:
    """Give one STIX indicator."""
    protocol.admit(call, collection)
    page = await paging.of_object(*await compactor.catch_up_for(call), params, id)
    return page.response("objects", [stix.indicator(row) for row in page.rows])


@get(
    "/vedette/collections/{collection:str}/objects/{id:str}/versions",
    media_type=TAXII,
    dependencies={"params": provide_query(TaxiiQuery)},
)
async def taxii_versions(
    call: NamedDependency[Call],
    collection: FromPath[str],
    id: FromPath[str],
    params: NamedDependency[TaxiiQuery],
    compactor: NamedDependency[ChangeCompactor],
) -> Response[Object]:
    """List an object's versions. Only the latest is kept."""
    protocol.admit(call, collection)
    page = await paging.of_object(*await compactor.catch_up_for(call), params, id)
    return page.response("versions", [str(row.modified) for row in page.rows])


# TAXII writes each path with a last slash. Litestar drops it, and answers both spellings.
router = Router(
    "/taxii2",
    tags=["TAXII"],
    guards=[requires("feed", feed_keys=True)],
    opt={"rate": "feed", "refusal": protocol.refusal, "any_query": True, "path_suffix": "/"},
    route_handlers=[
        taxii_discovery,
        taxii_api_root,
        taxii_collections,
        taxii_collection,
        taxii_manifest,
        taxii_objects,
        taxii_object,
        taxii_versions,
    ],
)
