"""Passkeys. A browser's answers are as `PublicKeyCredential.toJSON()` gives them."""

from typing import Annotated

from msgspec import Meta, field

from vedette_schema.wire import Name, Timestamp, Wire

Base64Url = Annotated[str, Meta(max_length=16_384)]
CredentialId = Annotated[str, Meta(max_length=1364)]  # WebAuthn's 1,023 bytes


class Attestation(Wire):
    client_data: Base64Url = field(name="clientDataJSON")
    attestation_object: Base64Url


class Registration(Wire):
    """What `navigator.credentials.create()` gives."""

    id: CredentialId
    raw_id: CredentialId
    type: Name
    response: Attestation


class Signature(Wire):
    client_data: Base64Url = field(name="clientDataJSON")
    authenticator_data: Base64Url
    signature: Base64Url


class Assertion(Wire):
    """What `navigator.credentials.get()` gives."""

    id: CredentialId
    raw_id: CredentialId
    type: Name
    response: Signature


class NewPasskey(Wire):
    name: Name
    passkey: Registration


class PasskeySignIn(Wire):
    passkey: Assertion


class Passkey(Wire, kw_only=True):
    """`site` is the host name on which it works."""

    id: str
    name: str
    site: str
    created_at: Timestamp
    last_used_at: Timestamp | None


class CreatedPasskey(Passkey, kw_only=True):
    """`backupCodes` come with a user's first factor, and are shown only here."""

    backup_codes: list[str]
