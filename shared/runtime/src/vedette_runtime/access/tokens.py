"""Tokens: 256 random bits behind a prefix that says their kind. Only their hashes are stored."""

import base64
import hashlib
import re
import secrets
from collections.abc import Mapping

from vedette_runtime.ids import new_id
from vedette_schema.access import Credential, CredentialKind, Role
from vedette_schema.markings import FeedTlp
from vedette_schema.wire import Timestamp

PREFIXES: Mapping[CredentialKind, str] = {
    "session": "ses",
    "key": "key",
    "community": "com",
    "agent": "agt",
}
_SHAPE = re.compile(r"[a-z]{3}_[A-Za-z0-9_-]{43}")


def new_token(prefix: str, randomness: bytes | None = None) -> str:
    text = base64.urlsafe_b64encode(randomness or secrets.token_bytes(32)).decode()
    return f"{prefix}_{text.rstrip('=')}"


def is_token(text: str) -> bool:
    return bool(_SHAPE.fullmatch(text))


def digest(token: str) -> str:
    """A fast hash is enough: nobody can guess 256 bits."""
    return hashlib.sha256(token.encode()).hexdigest()


def mint(
    kind: CredentialKind,
    *,
    org_id: str,
    role: Role,
    name: str,
    now: Timestamp,
    user_id: str | None = None,
    rate_limit: int | None = None,
    expires_at: Timestamp | None = None,
    max_tlp: FeedTlp | None = None,
    randomness: bytes | None = None,
) -> tuple[str, Credential]:
    token = new_token(PREFIXES[kind], randomness)
    return token, Credential(
        id=new_id("kid" if kind in ("key", "community") else kind),
        hash=digest(token),
        kind=kind,
        org_id=org_id,
        role=role,
        name=name,
        hint=f"{token[:4]}...{token[-4:]}",
        created_at=now,
        user_id=user_id,
        rate_limit=rate_limit,
        expires_at=expires_at,
        max_tlp=max_tlp,
    )
