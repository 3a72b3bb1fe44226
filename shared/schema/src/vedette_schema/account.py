"""Account's requests and answers."""

from typing import Annotated

from msgspec import Meta, field

from vedette_schema.access import KeyRole, Role, Tier, UserRole
from vedette_schema.wire import Name, Positive, Timestamp, Wire, org_id_field

NewPassword = Annotated[str, Meta(min_length=8, max_length=128)]
Secret = Annotated[str, Meta(max_length=1024)]
Address = Annotated[str, Meta(max_length=320)]


class SignUp(Wire):
    email: Address
    name: Name
    password: NewPassword


class SignIn(Wire):
    email: Address
    password: Secret


class Profile(Wire, kw_only=True):
    id: str
    email: str
    name: str
    org_id: str = field(name="org_id")
    role: UserRole
    tier: Tier
    totp_enabled: bool
    machine_limit: int
    trial_ends_at: Timestamp | None
    created_at: Timestamp
    updated_at: Timestamp


class Session(Wire):
    user: Profile
    token: str
    expires_at: Timestamp


class NewKey(Wire):
    name: Name
    role: KeyRole
    expires_at: Timestamp | None = None
    rate_limit: Positive | None = None
    org_id: Name | None = org_id_field()


class Key(Wire, kw_only=True):
    id: str
    name: str
    role: Role
    org_id: str = field(name="org_id")
    hint: str
    rate_limit: int | None
    expires_at: Timestamp | None
    created_at: Timestamp


class CreatedKey(Key, kw_only=True):
    key: str
