"""Requests to a provider. An admin chose its addresses, so they are guarded like a channel's."""

import asyncio
from typing import TypeVar

import httpx
import msgspec

from vedette_account.settings import AccountSettings
from vedette_domain import outbound
from vedette_runtime.errors import Invalid
from vedette_schema.access import Organisation

T = TypeVar("T")
_TIMEOUT_SECONDS = 10
_LARGEST = 1024 * 1024


class SsoFailed(Invalid):
    code = "sso_failed"


class _Refusal(msgspec.Struct):
    error: str


def checked_url(text: str, what: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_local = url.host in ("localhost", "127.0.0.1", "::1")
        usable = url.host and (url.scheme == "https" or (url.scheme == "http" and is_local))
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or url.userinfo or not 0 < (url.port or 443) < 65_536:
        raise SsoFailed(f"{what}: expected an https address")
    return url


class ProviderCalls:
    def __init__(self, org: Organisation, settings: AccountSettings) -> None:
        self._settings = settings
        self._private = settings.sso_private_ranges if org.trusted else ()

    async def fetch(
        self,
        what: str,
        address: str,
        kind: type[T],
        headers: dict[str, str] | None = None,
        form: str = "",
    ) -> T:
        """GET a JSON document, or POST `form` for one. `what` names it in errors."""
        url = checked_url(address, what)
        if cause := outbound.airgap_refusal(url.host, self._settings):
            raise SsoFailed(f"{what}: {cause}")
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                status, body = await self._exchange(url, headers or {}, form)
        except outbound.PrivateAddress:
            raise SsoFailed(
                f"{what}: {url.host} is in a private range. That needs an organisation that the "
                "operator trusts, and the range in VEDETTE_SSO_PRIVATE_RANGES"
            ) from None
        except (httpx.HTTPError, OSError, UnicodeError):
            cause = "gave no answer, or its certificate is not trusted"
            raise SsoFailed(f"{what}: {url.host} {cause}") from None
        if status != httpx.codes.OK:
            raise SsoFailed(f"{what}: the provider answered {status}{_reason(body)}")
        try:
            return msgspec.json.decode(body, type=kind)
        except (ValueError, RecursionError) as error:
            raise SsoFailed(f"{what}: the provider's answer cannot be used: {error}") from None

    async def _exchange(
        self, url: httpx.URL, headers: dict[str, str], form: str
    ) -> tuple[int, bytes]:
        method, body = "POST" if form else "GET", b""
        headers = headers | {"Accept": "application/json", "User-Agent": "Vedette"}
        async with outbound.request(method, url, headers, form, self._private) as response:
            async for chunk in response.aiter_raw():
                if len(body := body + chunk) > _LARGEST:
                    raise SsoFailed("The provider's answer is larger than 1 MiB.")
            return response.status_code, body


def _reason(body: bytes) -> str:
    """OAuth's error code, such as invalid_client."""
    try:
        return f", {msgspec.json.decode(body, type=_Refusal).error[:60]}"
    except (ValueError, RecursionError):
        return ""
