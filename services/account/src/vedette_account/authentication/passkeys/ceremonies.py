"""WebAuthn's two ceremonies. Each answers a stored challenge, from the page that asked for it."""

from urllib.parse import urlsplit

import webauthn
from webauthn.helpers import (
    base64url_to_bytes,
    bytes_to_base64url,
    options_to_json_dict,
    parse_client_data_json,
)
from webauthn.helpers.exceptions import WebAuthnException
from webauthn.helpers.structs import (
    AuthenticatorSelectionCriteria,
    PublicKeyCredentialDescriptor,
    ResidentKeyRequirement,
)

from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.factors import store
from vedette_account.identity.users.store import User
from vedette_account.settings import AccountSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import ApiError, Conflict, Invalid
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema import ip
from vedette_schema.passkeys import Assertion, NewPasskey
from vedette_schema.wire import Object, encode

# The library lets these out too, for bytes that are not what they should be.
_MALFORMED = (WebAuthnException, ValueError, LookupError, TypeError, AttributeError, RecursionError)
_STALE = "its challenge is spent or has expired"


def origin_of(call: Call, settings: AccountSettings) -> str:
    """The portal that is asking. A passkey is bound to its host name."""
    portal = urlsplit(settings.portal_url or "")
    default = f"{portal.scheme}://{portal.netloc}" if portal.netloc else None
    origin = call.headers.get("origin", default)
    if origin is None or origin not in (default, *settings.cors_origins):
        raise Conflict(
            "Passkeys work only at VEDETTE_PORTAL_URL and the origins in VEDETTE_CORS_ORIGINS.",
            "not_configured",
        )
    if ip.normalise(_site(origin)):
        raise Conflict(
            "Browsers offer no passkeys at an IP address. Open this page by a name, such as "
            "localhost.",
            "not_configured",
        )
    return origin


def _site(origin: str) -> str:
    return urlsplit(origin).hostname or ""


async def begin_registration(tx: Transaction, user: User, origin: str, issuer: str) -> Object:
    options = webauthn.generate_registration_options(
        rp_id=_site(origin),
        rp_name=issuer,
        user_id=user.id.encode(),
        user_name=user.email,
        user_display_name=user.name,
        # The device remembers the account, so a sign-in need not reveal who has which passkeys.
        authenticator_selection=AuthenticatorSelectionCriteria(
            resident_key=ResidentKeyRequirement.REQUIRED
        ),
        exclude_credentials=[
            PublicKeyCredentialDescriptor(base64url_to_bytes(each))
            for each in await store.credential_ids(tx, user)
        ],
    )
    await challenges.add(tx, "new passkey", options.challenge.hex(), user.id, origin)
    return options_to_json_dict(options)


async def register(tx: Transaction, user: User, new: NewPasskey) -> store.StoredPasskey:
    try:
        challenge = _challenge(new.passkey.response.client_data)
        if (asked := await challenges.spend(tx, "new passkey", challenge.hex(), user.id)) is None:
            raise _refusal(Invalid, _STALE)
        verified = webauthn.verify_registration_response(
            credential=encode(new.passkey).decode(),
            expected_challenge=challenge,
            expected_rp_id=_site(asked.data),
            expected_origin=asked.data,
        )
    except _MALFORMED as error:
        raise _refusal(Invalid, error) from None
    passkey = store.StoredPasskey(
        id=new_id("passkey"),
        name=new.name.strip(),
        site=_site(asked.data),
        created_at=tx.now,
        last_used_at=None,
        user_id=user.id,
        credential_id=bytes_to_base64url(verified.credential_id),
        public_key=verified.credential_public_key,
        sign_count=verified.sign_count,
    )
    if passkey.credential_id != new.passkey.id or not await store.add_passkey(tx, passkey):
        raise _refusal(Invalid, "its id is taken or is not the one that was signed")
    user.passkeys += 1
    return passkey


async def begin_assertion(tx: Transaction, origin: str) -> Object:
    options = webauthn.generate_authentication_options(rp_id=_site(origin))
    await challenges.add(tx, "passkey", options.challenge.hex(), data=origin)
    return options_to_json_dict(options)


async def verify(
    tx: Transaction, assertion: Assertion, user: User | None, *, alone: bool, fail: type[ApiError]
) -> str:
    """Return the id of the passkey's owner, who must be `user` if that is given.

    Alone, a passkey is both factors, so the device must have asked for its PIN or a fingerprint.
    """
    passkey = await store.passkey(tx, assertion.id)
    if passkey is None or (user and passkey.user_id != user.id):
        raise _refusal(fail, "it was removed, or belongs to another account")
    if alone and not passkey.works_alone:
        raise _refusal(fail, "the password was reset, so use it once together with the new one")
    try:
        challenge = _challenge(assertion.response.client_data)
        if (asked := await challenges.spend(tx, "passkey", challenge.hex())) is None:
            raise _refusal(fail, _STALE)
        if _site(asked.data) != passkey.site:
            raise _refusal(fail, f"it was made for {passkey.site}")
        verified = webauthn.verify_authentication_response(
            credential=encode(assertion).decode(),
            expected_challenge=challenge,
            expected_rp_id=passkey.site,
            expected_origin=asked.data,
            credential_public_key=passkey.public_key,
            credential_current_sign_count=passkey.sign_count,
            require_user_verification=alone,
        )
    except _MALFORMED as error:
        raise _refusal(fail, error) from None
    await store.note_use(tx, passkey.id, verified.new_sign_count)
    return passkey.user_id


def _challenge(client_data: str) -> bytes:
    return parse_client_data_json(base64url_to_bytes(client_data)).challenge


def _refusal(kind: type[ApiError], cause: object) -> ApiError:
    return kind(f"The passkey was not accepted: {str(cause)[:200]}", "passkey_invalid")
