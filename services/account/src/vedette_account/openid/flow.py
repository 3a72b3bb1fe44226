"""The authorization code flow with PKCE.

The portal keeps a random *ticket*, which is the code verifier. Its hash is the state and the nonce,
so only the tab that began a sign-in can finish it, and the database holds nothing that can.
"""

from typing import Any
from urllib.parse import parse_qsl, urlencode

import msgspec
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from vedette_account.identity.providers.store import Endpoints, Provider
from vedette_account.openid.calls import ProviderCalls, SsoFailed, checked_url
from vedette_account.settings import AccountSettings
from vedette_runtime.access.tokens import digest
from vedette_runtime.errors import Conflict
from vedette_schema.wire import Object, Timestamp

_ALGORITHMS = [family + bits for family in ("RS", "PS", "ES") for bits in ("256", "384", "512")]
_CLOCK_DRIFT_SECONDS = 120


class _Tokens(msgspec.Struct):
    id_token: str
    access_token: str


def portal(settings: AccountSettings) -> str:
    if settings.portal_url is None:
        raise Conflict("Single sign-on needs VEDETTE_PORTAL_URL on account.", "not_configured")
    return settings.portal_url.rstrip("/") + "/"


def redirect_uri(org_id: str, settings: AccountSettings) -> str:
    """Each organisation has its own, or one provider could collect another's codes (a mix-up)."""
    return f"{portal(settings)}?{urlencode({'sso': org_id})}"


async def discover(calls: ProviderCalls, issuer: str) -> Endpoints:
    address = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    found = await calls.fetch("issuer", address, Endpoints)
    if found.issuer.rstrip("/") != issuer.rstrip("/"):
        raise SsoFailed(f"issuer: the provider calls itself {found.issuer[:255]}")
    # A browser is sent here, so it must not be `javascript:`.
    checked_url(found.authorization_endpoint, "The provider's authorization_endpoint")
    return found


def authorization_url(provider: Provider, ticket: str, redirect: str) -> str:
    return prepare_grant_uri(
        provider.endpoints.authorization_endpoint,
        provider.options.client_id,
        "code",
        redirect,
        provider.options.scope,
        state=digest(ticket),
        nonce=digest(ticket),
        code_challenge=create_s256_code_challenge(ticket),
        code_challenge_method="S256",
    )


def code_in(url: str, provider: Provider, ticket: str) -> str:
    """The code in the address to which the browser returned."""
    answer = dict(parse_qsl(url.partition("#")[0].partition("?")[2]))
    issuer = provider.endpoints.issuer
    if answer.get("sso") != provider.org_id or answer.get("iss", issuer) != issuer:
        raise SsoFailed("The answer is from another organisation's provider.")
    if error := answer.get("error"):
        raise SsoFailed(f"The provider refused: {answer.get('error_description', error)[:200]}")
    if answer.get("state") != digest(ticket) or not answer.get("code"):
        raise SsoFailed("The answer belongs to another sign-in. Begin again.")
    return answer["code"]


class Redemption(msgspec.Struct):
    """Turns a code into the claims of whoever signed in."""

    calls: ProviderCalls
    provider: Provider
    client_secret: str | None
    ticket: str

    async def claims(self, code: str, redirect: str, now: Timestamp) -> Object:
        tokens = await self._tokens(code, redirect)
        keys = await self.calls.fetch("jwks_uri", self.provider.endpoints.jwks_uri, Object)
        claims = self._validated(tokens, keys, now)
        # Some providers keep the ID token small, and give the rest only on request.
        wanted = {"email"}
        if self.provider.options.roles:
            wanted.add(self.provider.options.group_claim.partition(".")[0])
        if wanted - claims.keys() and (address := self.provider.endpoints.userinfo_endpoint):
            bearer = {"Authorization": f"Bearer {tokens.access_token}"}
            more = await self.calls.fetch("userinfo_endpoint", address, Object, bearer)
            if more.get("sub") != claims["sub"]:
                raise SsoFailed("userinfo_endpoint: the answer is about someone else")
            return more | claims
        return claims

    async def _tokens(self, code: str, redirect: str) -> _Tokens:
        endpoints, method = self.provider.endpoints, "none"
        if self.client_secret:
            takes_basic = "client_secret_basic" in endpoints.token_endpoint_auth_methods_supported
            method = "client_secret_basic" if takes_basic else "client_secret_post"
        client = ClientAuth(self.provider.options.client_id, self.client_secret, method)
        address, headers, form = client.prepare(
            "POST",
            endpoints.token_endpoint,
            {"Content-Type": "application/x-www-form-urlencoded"},
            prepare_token_request(
                "authorization_code", redirect_uri=redirect, code=code, code_verifier=self.ticket
            ),
        )
        return await self.calls.fetch("token_endpoint", address, _Tokens, dict(headers), form)

    def _validated(self, tokens: _Tokens, keys: Any, now: Timestamp) -> Object:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        expected = {
            "client_id": self.provider.options.client_id,
            "nonce": digest(self.ticket),
            "access_token": tokens.access_token,
        }
        try:
            token = jwt.decode(tokens.id_token, KeySet.import_key_set(keys), registry=registry)
            issuer: Any = {"iss": {"essential": True, "value": self.provider.endpoints.issuer}}
            claims = CodeIDToken(token.claims, token.header, issuer, expected)
            claims.validate(int(now.timestamp()), _CLOCK_DRIFT_SECONDS)
        except (JoseError, ValueError, LookupError, TypeError) as error:
            raise SsoFailed(f"The ID token is not valid: {str(error)[:200]}") from None
        return dict(claims)
