from functools import partial

from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.feeds.taxii import paging, protocol, stix
from vedette_intel.feeds.taxii.paging import TaxiiQuery
from vedette_intel.reference.taxii import TAXII
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes

routes = Routes("TAXII")
_get = partial(
    routes.get,
    allow="feed",
    rate="feed",
    feed=True,
    produces=TAXII,
    refuse=protocol.refusal,
)


@_get("/taxii2/")
async def taxii_discovery(call: Call) -> Reply:
    """Name the one API root."""
    protocol.admit(call)
    return protocol.reply(protocol.DISCOVERY)


@_get("/taxii2/vedette/")
async def taxii_api_root(call: Call) -> Reply:
    """Describe the API root."""
    protocol.admit(call)
    return protocol.reply(protocol.API_ROOT)


@_get("/taxii2/vedette/collections/")
async def taxii_collections(call: Call) -> Reply:
    """List the one collection, whose alias is `listed`."""
    protocol.admit(call)
    return protocol.reply({"collections": [protocol.COLLECTION]})


@_get("/taxii2/vedette/collections/{collection}/")
async def taxii_collection(call: Call, collection: str) -> Reply:
    """Describe the collection."""
    protocol.admit(call, collection)
    return protocol.reply(protocol.COLLECTION)


@_get("/taxii2/vedette/collections/{collection}/manifest/")
async def taxii_manifest(
    call: Call, collection: str, query: TaxiiQuery, compactor: ChangeCompactor
) -> Reply:
    """List the objects' ids and versions, by date added."""
    protocol.admit(call, collection)
    page = await paging.page(*await compactor.catch_up_for(call), query)
    records = [
        {
            "id": stix.object_id(row.id),
            "date_added": paging.date_added(row),
            "version": row.modified,
            "media_type": protocol.STIX,
        }
        for row in page.rows
    ]
    return page.reply("objects", records)


@_get("/taxii2/vedette/collections/{collection}/objects/")
async def taxii_objects(
    call: Call, collection: str, query: TaxiiQuery, compactor: ChangeCompactor
) -> Reply:
    """List what is or was listed as STIX 2.1 indicators, by date added, up to 1,000."""
    protocol.admit(call, collection)
    page = await paging.page(*await compactor.catch_up_for(call), query)
    return page.reply("objects", [stix.indicator(row) for row in page.rows])


@_get("/taxii2/vedette/collections/{collection}/objects/{id}/")
async def taxii_object(
    call: Call, collection: str, id: str, query: TaxiiQuery, compactor: ChangeCompactor
) -> Reply:
    """Give one STIX indicator."""
    protocol.admit(call, collection)
    page = await paging.of_object(*await compactor.catch_up_for(call), query, id)
    return page.reply("objects", [stix.indicator(row) for row in page.rows])


@_get("/taxii2/vedette/collections/{collection}/objects/{id}/versions/")
async def taxii_versions(
    call: Call, collection: str, id: str, query: TaxiiQuery, compactor: ChangeCompactor
) -> Reply:
    """List an object's versions. Only the latest is kept."""
    protocol.admit(call, collection)
    page = await paging.of_object(*await compactor.catch_up_for(call), query, id)
    return page.reply("versions", [str(row.modified) for row in page.rows])
