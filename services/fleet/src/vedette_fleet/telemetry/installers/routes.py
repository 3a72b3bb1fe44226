from datetime import timedelta

from litestar import Response, Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from litestar.response import Stream
from msgspec.structs import replace

from vedette_fleet.fields import checked_tags
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.installers import script, store
from vedette_fleet.telemetry.installers.requirements import Platform
from vedette_fleet.telemetry.installers.wheels import Wheels
from vedette_fleet.visibility import acting_for
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.errors import LimitReached, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.installers import Installer, Invitation, ListedInstaller, NewInstaller
from vedette_schema.wire import Collection, Message, Success

_MAX_INSTALLERS = 1000
_SCRIPT, _ZIP = "text/plain", "application/zip"


@post("/api/installers", guards=[requires("admin")], opt={"rate": "write"})
async def create_installer(
    call: NamedDependency[Call],
    data: JSONBody[NewInstaller],
    settings: NamedDependency[FleetSettings],
) -> Success[Installer]:
    """Make a script that installs the agent. Its token can only enrol, and is shown only here."""
    org = await acting_for(call, data.org_id)
    ends = call.now + timedelta(seconds=data.expires_in_seconds)
    token, key = tokens.mint(
        "key",
        org_id=org.id,
        role="enroller",
        name="installer",
        now=call.now,
        expires_at=ends,
        max_tlp=call.caller.credential.max_tlp,
    )
    tags = checked_tags(data.tags, settings)
    invitation = Invitation(
        data.url.strip().rstrip("/"), data.authority or None, tags, org.id, token
    )
    async with call.db.transaction() as tx:
        await access.save_credentials(tx, [key])
        await store.insert(tx, key, invitation)
        full = LimitReached(_MAX_INSTALLERS, "installers", "Use one again, or let some expire.")
        tx.cap("installers", org.id, _MAX_INSTALLERS, full)
        call.audit(tx, "create", "installers", f"{key.id}: until {ends:%Y-%m-%d %H:%M}", org.id)
    text = script.render(invitation)
    return success(Installer(id=key.id, org_id=org.id, token=token, expires_at=ends, script=text))


@get(
    "/api/installers",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_installers(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[ListedInstaller]:
    """List the installers that still work, newest first, without their tokens."""
    return await store.page(call.db, call.scope(params.org_id), call.now, params.window)


@delete(
    "/api/installers/{id:str}", guards=[requires("admin")], opt={"rate": "write"}, status_code=200
)
async def revoke_installer(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Revoke an installer's token. The agents that it enrolled stay."""
    async with call.db.transaction() as tx:
        org_id = await store.owner(tx, id)
        if org_id is None or not call.sees(org_id):
            raise NotFound("No such installer.")
        await access.delete_credentials(tx, [id])
        call.audit(tx, "delete", "installers", id, org_id)
    return success(Message("The installer is revoked."))


@get("/api/installer", guards=[requires("enroller")], opt={"rate": "lookup"}, media_type=_SCRIPT)
async def get_installer_script(call: NamedDependency[Call]) -> Response[str]:
    """Download the script of the installer whose token this is."""
    invitation = await store.invitation(call.db, call.caller.credential.id)
    if invitation is None:
        raise NotFound("This key is no installer's. `vedette agents installer` makes one.")
    text = script.render(replace(invitation, token=call.token))
    return Response(text, media_type=_SCRIPT, headers={"Cache-Control": "no-store"})


@get(
    "/api/installer/wheels",
    guards=[requires("enroller")],
    opt={"rate": "lookup"},
    dependencies={"params": provide_query(Platform)},
    media_type=_ZIP,
)
async def get_agent_wheels(
    params: NamedDependency[Platform], wheels: NamedDependency[Wheels]
) -> Stream:
    """Download the agent's wheels for a platform, as one zip with its SHA-256 in `Repr-Digest`."""
    archive = await wheels.archive(params)
    headers = {"Repr-Digest": f"sha-256=:{archive.digest}:", "Content-Length": str(archive.size)}
    return Stream(archive.chunks(), media_type=_ZIP, headers=headers)


router = Router(
    "/",
    tags=["Installers"],
    route_handlers=[
        create_installer,
        list_installers,
        revoke_installer,
        get_installer_script,
        get_agent_wheels,
    ],
)
