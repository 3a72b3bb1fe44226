"""The guard that says who may call a route."""

from functools import cached_property
from typing import Any, Literal

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_schema.access import ROLES, Role, includes


class RoleGuard:
    """Admits the named roles and those that include them. "session" is any user, and no key.

    `community` also admits anyone while the community tier is on. `feed_keys` also takes a key as
    the Basic password or as `?key=`, and `key_header` names another header that may carry one.
    `bare_keys` also takes a key as the whole `Authorization` header, as MISP does.
    `before_two_factor` also admits a session whose holder must still set up a second factor.
    """

    def __init__(
        self,
        *roles: Role | Literal["anyone", "session"],
        community: bool = False,
        feed_keys: bool = False,
        key_header: str | None = None,
        bare_keys: bool = False,
        before_two_factor: bool = False,
    ) -> None:
        self.roles = roles
        self.community = community
        self.feed_keys = feed_keys
        self.key_header = key_header
        self.bare_keys = bare_keys
        self.before_two_factor = before_two_factor

    async def __call__(
        self, connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler
    ) -> None:
        if "terms" in handler.opt:  # Litestar's own answer to OPTIONS has none, and is for anyone
            self.authorise(Call.of(connection.scope))

    def takes_for_itself(self, call: Call) -> bool:
        """Whether the request's token is no credential, but one that this guard knows."""
        return False

    def authorise(self, call: Call) -> None:
        if "anyone" in self.roles or self.takes_for_itself(call):
            return
        if call.who and call.who.credential.needs_two_factor and not self.before_two_factor:
            raise Forbidden(
                "Your organisation requires two-factor. Set up an authenticator app or a passkey.",
                "two_factor_required",
            )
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
