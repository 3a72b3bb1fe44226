"""Single sign-on by OpenID Connect."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from vedette_schema.account import SecondFactor, Secret
from vedette_schema.wire import Name, Wire, org_id_field

# An operator reaches every organisation, so no organisation's provider may make one.
ProvidedRole = Literal["viewer", "analyst", "admin"]
Url = Annotated[str, Meta(max_length=8192)]


class GroupRole(Wire):
    group: Name
    role: ProvidedRole


class SsoOptions(Wire, kw_only=True):
    """A member gets the highest of her groups' `roles`, or `defaultRole`, or is refused.

    `only` closes the other ways to sign in. `trustTwoFactor` says that the provider always asks
    for a second factor, though its tokens do not show it.
    """

    issuer: Name
    client_id: Name
    scope: Name = "openid email profile"
    group_claim: Name = "groups"
    roles: Annotated[list[GroupRole], Meta(max_length=100)] = []
    default_role: ProvidedRole | None = None
    only: bool = False
    trust_two_factor: bool = False


class SsoChange(SsoOptions, kw_only=True):
    """Leave `clientSecret` out to keep the stored one. Null is for a client without a secret."""

    client_secret: Secret | UnsetType | None = UNSET


class Sso(Wire):
    """Register `redirectUri` with the provider, and give members `signInUrl`."""

    redirect_uri: str
    sign_in_url: str
    provider: SsoOptions | None
    linked_members: int


class SsoStart(Wire):
    org_id: Name | None = org_id_field()


class SsoRedirect(Wire):
    """Keep `ticket` in this tab, and send the browser to `url`. It returns to `redirectUri`."""

    url: str
    redirect_uri: str
    ticket: str


class SsoReturn(SecondFactor, kw_only=True):
    """`url` is the whole address to which the browser returned."""

    ticket: Secret
    url: Url
    password: Secret | None = None
