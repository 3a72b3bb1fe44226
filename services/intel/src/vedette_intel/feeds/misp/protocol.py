"""MISP's errors, and what its clients ask for when they connect."""

from http import HTTPStatus

from litestar import Response

from vedette_runtime.access.directory import Caller
from vedette_runtime.errors import ApiError, Unauthorised
from vedette_schema.wire import Object, encode

# Clients choose their calls by the version. The oldest PyMISP is named so that none warns.
PYMISP_VERSION: Object = {"version": "2.4.0"}
VERSION: Object = {
    "version": "2.5.0",
    "pymisp_recommended_version": PYMISP_VERSION["version"],
    "perm_sync": False,
    "perm_sighting": False,
    "perm_galaxy_editor": False,
}


def user(caller: Caller) -> Object:
    """The credential, as a user who may only read."""
    key = caller.credential
    return {
        "User": {"id": "1", "org_id": "1", "role_id": "1", "email": key.name},
        "Role": {"id": "1", "name": "Read Only", "perm_auth": True, "perm_add": False},
        "UserSetting": {},
        "Organisation": {"id": "1", "name": key.org_id},
    }


def refusal(error: ApiError) -> Response[bytes]:
    status = HTTPStatus.FORBIDDEN if isinstance(error, Unauthorised) else error.status
    message = {"name": str(error), "message": str(error), "url": ""}
    return Response(encode(message), status_code=status, media_type="application/json")
