"""What a provider's claims say of a person. No I/O."""

from typing import Any

import msgspec

from vedette_account.identity.providers.store import Provider
from vedette_account.openid.calls import SsoFailed
from vedette_domain import emails
from vedette_schema.access import USER_ROLES
from vedette_schema.sso import ProvidedRole, SsoOptions
from vedette_schema.wire import Name, Object


class Identity(msgspec.Struct):
    org_id: str
    client: tuple[str, str]
    subject: str
    email: str
    name: str
    role: ProvidedRole | None
    vouched: bool  # the provider asked for a second factor


def from_claims(claims: Object, provider: Provider) -> Identity:
    if (subject := _text(claims.get("sub"))) is None:
        raise SsoFailed("The provider's sub is not a text of up to 255 characters.")
    if (address := _text(claims.get("email"))) is None:
        raise SsoFailed("The provider gave no email claim. An admin must add it to the scope.")
    email, methods = emails.normalise(address, "The provider's email"), _list(claims.get("amr"))
    return Identity(
        org_id=provider.org_id,
        client=provider.client,
        subject=subject,
        email=email,
        name=_text(claims.get("name")) or email.partition("@")[0],
        role=_role(_groups(claims, provider.options.group_claim), provider.options),
        vouched=provider.options.trust_two_factor or _is_multi_factor(methods),
    )


def _is_multi_factor(methods: list[Any]) -> bool:
    """By RFC 8176's names: `mfa`, or a password with something that the person holds."""
    holds = any(each in methods for each in ("otp", "hwk", "swk", "sms", "sc"))
    return "mfa" in methods or (holds and "pwd" in methods)


def _role(groups: list[Any], options: SsoOptions) -> ProvidedRole | None:
    roles = [each.role for each in options.roles if each.group in groups]
    return max(roles, key=USER_ROLES.index) if roles else options.default_role


def _groups(claims: Object, name: str) -> list[Any]:
    """A name with dots may lead into an object, as Keycloak's realm_access.roles does."""
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return _list(found)


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str | None:
    try:
        text: str = msgspec.convert(value, Name)
    except msgspec.ValidationError:
        return None
    return text
