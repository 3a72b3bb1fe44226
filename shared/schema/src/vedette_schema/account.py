"""Account's requests and answers."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType, field

from vedette_schema.access import KeyRole, Role, Tier, UserRole
from vedette_schema.markings import FeedTlp
from vedette_schema.passkeys import Assertion
from vedette_schema.wire import Count, Message, Name, Positive, Timestamp, Wire, org_id_field

NewPassword = Annotated[str, Meta(min_length=8, max_length=128)]
Secret = Annotated[str, Meta(max_length=1024)]
Address = Annotated[str, Meta(max_length=320)]


class SignUp(Wire):
    email: Address
    name: Name
    password: NewPassword
    invitation: Secret | None = None


class SecondFactor(Wire, kw_only=True):
    totp_code: Secret | None = None
    backup_code: Secret | None = None
    passkey: Assertion | None = None

    @property
    def code(self) -> str | None:
        return self.backup_code or self.totp_code

    @property
    def is_guessable(self) -> bool:
        """A mailed recovery code is not, and comes just when wrong codes have met their limit."""
        return bool(self.code) and not str(self.code).strip().startswith("rec_")


class SignIn(SecondFactor):
    email: Address
    password: Secret


class Profile(Wire, kw_only=True):
    """While `needsTwoFactor`, the session is good only for setting a factor up.

    `usesPassword` is false for a member who has none, or who must use single sign-on. The session
    ends when it is left unused for `idleSeconds`. Without `sendsMail`, mail goes only to a folder
    on the server.
    """

    id: str
    email: str
    email_verified: bool
    name: str
    org_id: str = field(name="org_id")
    org_name: str
    trusted: bool
    role: UserRole
    tier: Tier
    uses_password: bool
    uses_sso: bool
    totp_enabled: bool
    passkeys: int
    require_two_factor: bool
    needs_two_factor: bool
    idle_seconds: int
    sends_mail: bool
    machine_limit: int
    trial_ends_at: Timestamp | None
    created_at: Timestamp
    updated_at: Timestamp


class Session(Wire):
    user: Profile
    token: str
    expires_at: Timestamp


class OpenSession(Wire):
    id: str
    current: bool
    ip: str
    user_agent: str | None
    created_at: Timestamp
    last_used_at: Timestamp
    expires_at: Timestamp


class PasswordProof(Wire):
    """A user whose profile has no `usesPassword` leaves it out, and needs a recent sign-in."""

    password: Secret | None = None


class Reauthentication(Wire):
    password: Secret | None = None
    passkey: Assertion | None = None


class MailedToken(Wire):
    token: Secret


class PasswordChange(Wire):
    current_password: Secret
    new_password: NewPassword


class ForgottenPassword(Wire):
    email: Address


class PasswordReset(Wire):
    """`endKeys` revokes the keys that the user made.

    `ownAccount` says that she made the unverified account herself, so that it is not taken over.
    """

    token: Secret
    new_password: NewPassword
    end_keys: bool = False
    own_account: bool = False


class TotpSetup(Wire):
    secret: str
    otpauth_url: str
    qr_svg: str
    backup_codes: list[str]


class TotpCode(Wire):
    totp_code: Secret


class BackupCodes(Wire):
    backup_codes: list[str]


class NewKey(Wire):
    """`maxTlp` is the strictest marking that the key sees.

    Without it, `feed` and `reporter` keys see only `clear`, and others what their role does.
    """

    name: Name
    role: KeyRole
    expires_at: Timestamp | None = None
    rate_limit: Positive | None = None
    org_id: Name | None = org_id_field()
    max_tlp: FeedTlp | None = None


class Key(Wire, kw_only=True):
    id: str
    name: str
    role: Role
    org_id: str = field(name="org_id")
    hint: str
    rate_limit: int | None
    expires_at: Timestamp | None
    created_at: Timestamp
    max_tlp: FeedTlp | None = None


class CreatedKey(Key, kw_only=True):
    key: str


class Org(Wire, kw_only=True):
    """An organisation. `tier` and `machineLimit` are those in force, so a trial's end shows.

    `membersWithTotp` counts those with any second factor.
    """

    id: str
    name: str
    tier: Tier
    trusted: bool
    share_intel: bool
    machine_limit: int
    trial_ends_at: Timestamp | None
    members: int
    members_with_totp: int
    require_two_factor: bool


class OrgChange(Wire):
    """What is left out stays. A null `machineLimit` follows the tier."""

    name: Name | None = None
    share_intel: bool | None = None
    require_two_factor: bool | None = None
    tier: Tier | None = None
    trusted: bool | None = None
    machine_limit: Count | UnsetType | None = UNSET
    trial_ends_at: Timestamp | UnsetType | None = UNSET


class NewOrg(OrgChange):
    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$(?!\n)")] | None = None


class Member(Wire, kw_only=True):
    id: str
    email: str
    name: str
    org_id: str = field(name="org_id")
    role: UserRole
    email_verified: bool
    uses_sso: bool
    totp_enabled: bool
    passkeys: int
    created_at: Timestamp


class RoleChange(Wire):
    role: UserRole


class NewInvitation(Wire):
    email: Address
    role: UserRole = "viewer"
    org_id: Name | None = org_id_field()


class Invitation(Wire, kw_only=True):
    id: str
    email: str
    role: UserRole
    org_id: str = field(name="org_id")
    created_at: Timestamp
    expires_at: Timestamp


class CreatedInvitation(Invitation, kw_only=True):
    token: str


class InvitationPreview(Wire):
    email: str
    role: UserRole
    org_name: str


class Move(Wire):
    """With `signedIn` false the session has ended, and the user signs in afresh."""

    org_id: str = field(name="org_id")
    org_name: str
    role: UserRole
    signed_in: bool


class ResetPreview(Wire):
    """`keys` are those that the user made.

    If the address was never verified, someone else may have made the account. A reset without
    `ownAccount` then ends those keys and every factor, and with `leavesOrganisation` starts a new
    organisation.
    """

    email: str
    email_verified: bool
    org_name: str
    leaves_organisation: bool
    keys: list[Key]


class PasswordChanged(Message):
    """`keys` are those that the user made and that still work."""

    keys: list[Key]
    withdrawn_invitations: list[Invitation]
