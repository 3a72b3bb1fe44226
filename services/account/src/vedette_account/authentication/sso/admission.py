"""Signs in whoever a provider has named: as a linked member, by linking, or as a new one."""

from dataclasses import dataclass

from vedette_account.administration.invitations import lifecycle as invitations
from vedette_account.administration.invitations.store import withdraw_for
from vedette_account.administration.members import membership
from vedette_account.authentication.addresses import verification
from vedette_account.authentication.attempts.throttle import Throttle
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.sign_in import second_factor
from vedette_account.authentication.sso.identities import Identity
from vedette_account.identity.access import changes
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.providers import store as providers
from vedette_account.identity.sessions.lifecycle import open_session
from vedette_account.identity.users import accounts
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_account.openid.calls import SsoFailed
from vedette_account.settings import AccountSettings
from vedette_runtime.audit import store as audit
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, Forbidden, Unauthorised
from vedette_runtime.web.call import Call
from vedette_schema.account import Session
from vedette_schema.sso import SsoOptions, SsoReturn


def over() -> SsoFailed:
    return SsoFailed("This sign-in is finished or has expired. Begin again.")


def _no_role() -> Forbidden:
    return Forbidden("None of your groups has a role here. Ask an admin.", "sso_no_role")


@dataclass
class Admission:
    call: Call
    identity: Identity
    given: SsoReturn
    settings: AccountSettings
    vault: Vault

    async def sign_in(self, verifier: PasswordVerifier, throttle: Throttle) -> Session:
        db, identity = self.call.db, self.identity
        if user := await users.by_subject(db, identity.org_id, identity.subject):
            return await self._as_linked(user.email, throttle)
        if user := await users.by_email(db, identity.email):
            self._require_own_member(user)
            return await self._by_linking(verifier)
        return await self._as_new()

    async def _as_linked(self, email: str, throttle: Throttle) -> Session:
        call, identity = self.call, self.identity
        async with throttle.guessing(call, email, with_code=self.given.is_guessable) as tx:
            await changes.lock(tx)
            if (user := await users.by_subject(tx, identity.org_id, identity.subject)) is None:
                raise over()
            if identity.vouched:
                return await self._open(tx, user, "")
            factor = await second_factor.prove(tx, call, user, self.given, self.vault)
            return await self._open(tx, user, factor)

    async def _by_linking(self, verifier: PasswordVerifier) -> Session:
        """A provider can claim any address, so the account's own password and factor decide."""
        call, email, password = self.call, self.identity.email, self.given.password
        if password is None:
            raise Unauthorised(
                f"{email} already has an account here. Give its password once, to link the two.",
                "password_required",
            )
        with_code = self.given.is_guessable
        async with verifier.signing_in(call, email, password, with_code=with_code) as (tx, user):
            self._require_own_member(user)
            factor = await second_factor.prove(tx, call, user, self.given, self.vault)
            await self._link(tx, user)
            await outbox.queue(tx, "sso linked", user.email, call.address)
            return await self._open(tx, user, f", linked with a password{factor}")

    async def _as_new(self) -> Session:
        call, identity = self.call, self.identity
        if identity.role is None:
            raise _no_role()
        trusted = (await call.runtime.directory.organisation(identity.org_id)).trusted
        async with call.db.transaction() as tx:
            await changes.lock(tx)
            user = await accounts.create(
                tx,
                org_id=identity.org_id,
                role=identity.role,
                email=identity.email,
                email_verified=False,  # a provider can claim any address
                name=identity.name,
                password_hash=None,
            )
            await self._link(tx, user)
            await withdraw_for(tx, user.email, user.org_id)
            await invitations.require_room(tx, user.org_id, self.settings.max_members)
            if not trusted:
                await invitations.charge(tx, call, user.org_id, self.settings)
            await verification.begin(tx, user, self.settings)
            return await self._open(tx, user, f", as a new {user.role}")

    def _require_own_member(self, user: User) -> None:
        if user.org_id != self.identity.org_id:
            raise Conflict(
                f"{user.email} has an account in another organisation. Ask an admin here for an "
                "invitation, and accept it first.",
                "email_taken",
            )
        if user.role == "operator":
            raise Forbidden("An operator signs in with a password or a passkey.")

    async def _link(self, tx: Transaction, user: User) -> None:
        if await users.by_subject(tx, user.org_id, self.identity.subject):
            raise over()
        user.sso_subject, user.was_linked = self.identity.subject, True
        await users.save(tx, user)

    async def _open(self, tx: Transaction, user: User, how: str) -> Session:
        provider = await providers.of(tx, user.org_id)
        if provider is None or provider.client != self.identity.client:
            raise over()
        if not await challenges.spend(tx, "sso identity", self.given.ticket):
            raise over()
        await self._follow_groups(tx, user, provider.options)
        how, vouched = f"Signed in by single sign-on{how}", self.identity.vouched
        return await open_session(tx, self.call, user, how, by_sso=True, vouched=vouched)

    async def _follow_groups(self, tx: Transaction, user: User, options: SsoOptions) -> None:
        """The last admin keeps her role, or a slip in `roles` would leave nobody to mend it."""
        role = self.identity.role
        if not options.roles or role == user.role or await membership.is_last_admin(tx, user):
            return
        if role is None:
            raise _no_role()
        await membership.set_role(tx, user, role)
        actor = audit.Actor(user.org_id, "single sign-on", ip=self.call.address)
        audit.record(tx, actor, "update", "members", f"{user.email} is now {role}")
