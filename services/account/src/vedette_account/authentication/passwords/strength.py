"""Which new passwords are refused. There are no rules about kinds of characters."""

import hashlib
import re
import unicodedata

import httpx
import structlog
from zxcvbn.frequency_lists import FREQUENCY_LISTS  # type: ignore[import-untyped]

from vedette_account.settings import AccountSettings
from vedette_domain.outbound import airgap_refusal
from vedette_runtime.errors import Invalid

logger = structlog.get_logger()
_BREACHED = frozenset(FREQUENCY_LISTS["passwords"])
_PADDING = "0123456789!"
_SHORTEST_STEM = 5  # a shorter word before digits is as likely to be a random password's start


async def check(
    password: str, field: str, settings: AccountSettings, *, email: str, names: list[str]
) -> None:
    """`names` are the user's and the organisation's."""
    password = unicodedata.normalize("NFC", password)
    folded = password.lower()
    stem = folded.rstrip(_PADDING)
    padded = len(stem) >= _SHORTEST_STEM and stem in _BREACHED
    if folded in _BREACHED or padded or len(set(folded)) == 1:
        raise Invalid(f"{field}: is one of the most common passwords", "weak_password")
    words = {"vedette", email, email.partition("@")[0], *names}
    if {_squeezed(folded), _squeezed(stem)} & {_squeezed(word) for word in words} - {""}:
        raise Invalid(
            f"{field}: is too close to your name or address, or to your organisation's or "
            "Vedette's name",
            "weak_password",
        )
    if await _is_pwned(password, settings):
        raise Invalid(f"{field}: has appeared in a data breach", "weak_password")


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


async def _is_pwned(password: str, settings: AccountSettings) -> bool:
    """Only 20 bits of the password's hash leave. No answer counts as no, so that resets go on."""
    url = settings.pwned_passwords_url
    if not url or airgap_refusal(httpx.URL(url).host, settings):
        return False
    digest = hashlib.sha1(password.encode(), usedforsecurity=False).hexdigest().upper()
    try:
        async with httpx.AsyncClient(timeout=3) as client:
            answer = (await client.get(f"{url.rstrip('/')}/{digest[:5]}")).raise_for_status()
    except httpx.HTTPError as error:
        logger.warning("Pwned Passwords did not answer", cause=type(error).__name__)
        return False
    return f"{digest[5:]}:" in answer.text
