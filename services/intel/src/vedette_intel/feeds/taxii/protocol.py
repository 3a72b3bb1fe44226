"""TAXII 2.1's content negotiation, errors and fixed resources."""

import re
from http import HTTPStatus

from litestar import Response

from vedette_intel.reference.taxii import ROOT, TAXII
from vedette_runtime.errors import ApiError, NotFound
from vedette_runtime.web.call import Call
from vedette_schema.wire import Object, encode

STIX = "application/stix+json;version=2.1"

DISCOVERY: Object = {"title": "Vedette", "default": ROOT, "api_roots": [ROOT]}
# Nothing can be posted, but the length must be positive.
API_ROOT: Object = {"title": "Vedette", "versions": [TAXII], "max_content_length": 1}
COLLECTION: Object = {
    "id": "7c1f0a52-93d4-4b6e-8a35-e2b90d47c6f1",
    "alias": "listed",
    "title": "Listed indicators",
    "description": "What Vedette lists. An indicator that has left has a valid_until in the past.",
    "can_read": True,
    "can_write": False,
    "media_types": [STIX],
}


class NotAcceptable(ApiError):
    status, code = 406, "not_acceptable"


def admit(call: Call, collection: str | None = None) -> None:
    if not any(map(_is_ours, (call.headers.get("accept") or "*/*").split(","))):
        raise NotAcceptable(f"Accept: expected {TAXII}")
    if collection not in (None, COLLECTION["id"], COLLECTION["alias"]):
        raise NotFound("There is no such collection.")


def _is_ours(media_range: str) -> bool:
    name, *parameters = re.sub(r'[\s"]', "", media_range.lower()).split(";")
    return name in ("application/taxii+json", "application/*", "*/*") and not any(
        re.fullmatch(r"version=(?!2\.1$).*|q=0(\.0*)?", each) for each in parameters
    )


def refusal(error: ApiError) -> Response[bytes]:
    message = {
        "title": HTTPStatus(error.status).phrase,
        "description": str(error),
        "error_code": error.code,
        "http_status": str(error.status),
    }
    return Response(encode(message), status_code=error.status, media_type=TAXII)
