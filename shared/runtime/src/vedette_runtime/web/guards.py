"""The guard that says who may call a route: it checks the credential, the rate and the role."""

import base64
from functools import cached_property
from typing import Any, Literal
from urllib.parse import parse_qs

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler, HTTPRouteHandler
from litestar.types import Scope

from vedette_runtime.errors import Forbidden, Unauthorised
from vedette_runtime.limits.gate import Rate
from vedette_runtime.web.call import Call
from vedette_schema.access import ROLES, Role, includes


class RoleGuard:
    """Admits the named roles and those that include them. "session" is any user, and no key.

    `community` also admits anyone while the community tier is on. `feed_keys` also takes a key as
    the Basic password or as `?key=`, and `key_header` names another header that may carry one.
    """

    def __init__(
        self,
        *roles: Role | Literal["anyone", "session"],
        community: bool = False,
        feed_keys: bool = False,
        key_header: str | None = None,
    ) -> None:
        self.roles = roles
        self.community = community
        self.feed_keys = feed_keys
        self.key_header = key_header

    async def __call__(
        self, connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler
    ) -> None:
        if not only_lists_methods(handler):
            await self.admit(Call.of(connection.scope), connection.scope, handler.opt["rate"])

    async def admit(self, call: Call, scope: Scope, rate: Rate) -> None:
        if header := call.headers.get("authorization"):
            await _authenticate(call, _from_authorization(header, basic=self.feed_keys))
        elif self.key_header and (header := call.headers.get(self.key_header)):
            await _authenticate(call, header.strip())
        elif self.feed_keys and (
            keys := parse_qs(scope["query_string"].decode("latin-1")).get("key")
        ):
            await _authenticate(call, keys[-1])
            if call.caller.credential.role != "feed":
                raise Forbidden("key: only a key of the role feed may travel in an address")
        if rate != "free":
            call.charge(rate, scope["path_params"])
        if "anyone" not in self.roles:
            self._authorise(call)

    def _authorise(self, call: Call) -> None:
        if self.community and call.runtime.gate.open_to_community:
            return
        credential = call.caller.credential
        if "session" in self.roles:
            if credential.kind != "session":
                raise Forbidden(
                    "This route is about a person, so it needs a session and not a key."
                )
        elif credential.role not in self._admitted:
            needed = " or ".join(self.roles)
            raise Forbidden(f"This needs the role {needed}; the credential has {credential.role}.")

    @cached_property
    def _admitted(self) -> frozenset[Role]:
        named = [role for role in ROLES if role in self.roles]
        return frozenset(held for held in ROLES if any(includes(held, role) for role in named))


requires = RoleGuard


def only_lists_methods(handler: BaseRouteHandler) -> bool:
    """Whether this is Litestar's own answer to OPTIONS, which inherits a router's guard."""
    is_options = isinstance(handler, HTTPRouteHandler) and handler.http_methods == {"OPTIONS"}
    return is_options and handler.fn.__module__.startswith("litestar.")


async def _authenticate(call: Call, token: str) -> None:
    """A bad credential is refused even where none is needed: it is never taken as anonymous."""
    try:
        caller = await call.runtime.directory.authenticate(token)
    except Unauthorised:
        await call.runtime.gate.explain_refusal(token)
        raise
    call.runtime.gate.admit(caller)
    call.token, call.who = token, caller


def _from_authorization(header: str, *, basic: bool) -> str:
    scheme, _, value = header.strip().partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    if basic and scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            pass
    raise Unauthorised("Authorization: expected Bearer <token>")
