"""Roles, credentials and organisations, as account publishes them."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, get_args

from vedette_schema.markings import FeedTlp
from vedette_schema.wire import Timestamp, Wire

UserRole = Literal["viewer", "analyst", "admin", "operator"]
KeyRole = Literal[
    "feed", "reporter", "enroller", "gateway", "viewer", "analyst", "admin", "operator"
]
Role = Literal[KeyRole, "agent"]
CredentialKind = Literal["session", "key", "community", "agent"]
Tier = Literal["community", "pro", "enterprise"]
Trust = Literal["trusted", "sensor", "community"]

ROLES: tuple[Role, ...] = get_args(Role)
USER_ROLES: tuple[UserRole, ...] = get_args(UserRole)
KEY_ROLES: tuple[KeyRole, ...] = get_args(KeyRole)
TIERS: tuple[Tier, ...] = get_args(Tier)
DEFAULT_ORG = "default"
MACHINE_LIMITS: Mapping[Tier, int] = {"community": 10, "pro": 500, "enterprise": 1_000_000}

# Roles have no single order of rank: a viewer may not submit, and a reporter may not list.
_DIRECTLY_INCLUDES: Mapping[Role, tuple[Role, ...]] = {
    "reporter": ("feed",),
    "gateway": ("enroller", "agent"),
    "viewer": ("feed",),
    "analyst": ("viewer", "reporter"),
    "admin": ("analyst", "gateway"),
    "operator": ("admin",),
}


@cache
def includes(held: Role, needed: Role) -> bool:
    """Whether `held` may do everything that `needed` may."""
    return held == needed or any(
        includes(part, needed) for part in _DIRECTLY_INCLUDES.get(held, ())
    )


class Credential(Wire, kw_only=True):
    """What is stored of a token: its hash and what it may do."""

    id: str
    hash: str
    kind: CredentialKind
    org_id: str
    role: Role
    name: str
    hint: str
    created_at: Timestamp
    user_id: str | None = None
    rate_limit: int | None = None
    expires_at: Timestamp | None = None
    max_tlp: FeedTlp | None = None
    # A session that is good only for setting up the second factor that its organisation requires.
    needs_two_factor: bool = False


class Organisation(Wire, kw_only=True):
    id: str
    name: str
    tier: Tier = "community"
    trusted: bool = False
    share_intel: bool = False
    machine_limit: int | None = None  # None follows the tier
    trial_ends_at: Timestamp | None = None
    members: int = 0
    members_with_totp: int = 0  # or with a passkey
    require_two_factor: bool = False

    def lapsed(self, now: Timestamp) -> bool:
        return self.trial_ends_at is not None and self.trial_ends_at <= now

    def tier_at(self, now: Timestamp) -> Tier:
        """Each service checks the trial's end itself, so no job or event has to announce it."""
        return "community" if self.lapsed(now) else self.tier

    def machine_limit_at(self, now: Timestamp) -> int:
        if self.machine_limit is None or self.lapsed(now):
            return MACHINE_LIMITS[self.tier_at(now)]
        return self.machine_limit
