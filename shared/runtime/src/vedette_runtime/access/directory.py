"""Finds out who is calling, without a query once it has seen them."""

import msgspec

from vedette_runtime.access import store, tokens
from vedette_runtime.access.session_uses import SessionUses
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import Unauthorised
from vedette_schema.access import Credential, Organisation, Role, includes
from vedette_schema.wire import narrow


class Caller(msgspec.Struct, frozen=True, gc=False):
    credential: Credential
    org: Organisation
    # Account may revoke it, so it is refused once account has been silent for too long.
    needs_account: bool

    @property
    def is_operator(self) -> bool:
        return self.credential.role == "operator"

    @property
    def trusted(self) -> bool:
        return self.org.trusted or self.is_operator

    def may(self, role: Role) -> bool:
        return includes(self.credential.role, role)


def _refusal() -> Unauthorised:
    return Unauthorised("The credential is not valid: it is unknown, revoked or expired.")


class Directory:
    """The credentials and organisations in this service's own tables."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.session_uses = SessionUses()
        self._find = Batcher(self._find_many)
        self._callers = Cache(self._load_caller, self._revision, capacity=200_000)
        self._organisations = Cache(self._load_organisation, self._revision, capacity=10_000)

    @property
    def revision(self) -> int:
        return self._db.revisions[store.REVISION]

    async def authenticate(self, token: str) -> Caller:
        if not tokens.is_token(token):
            raise _refusal()
        caller = await self.recheck(tokens.digest(token))
        if caller.credential.kind == "session":
            self.session_uses.note(caller.credential.id, self._db.clock.now())
        return caller

    async def recheck(self, digest: str) -> Caller:
        """The present holder of the credential with this hash. Raises if it is no longer valid."""
        caller = await self._callers.get(digest)
        if (ends := caller.credential.expires_at) and ends <= self._db.clock.now():
            raise _refusal()
        return caller

    async def organisation(self, org_id: str) -> Organisation:
        """An organisation that is not known yet counts as untrusted, in the community tier."""
        return await self._organisations.get(org_id) or Organisation(id=org_id, name=org_id)

    async def adopt(self, org_id: str) -> Organisation:
        """The organisation that an operator names. It is created here if it is new."""
        if await self._organisations.get(org_id) is None:
            if await self.may_create_organisations():
                async with self._db.transaction() as tx:
                    await store.adopt_organisation(tx, org_id)
            self._organisations.forget(org_id)
        return await self.organisation(org_id)

    async def may_create_organisations(self) -> bool:
        return True

    def _revision(self, key: str) -> int:
        return self.revision

    async def _load_caller(self, digest: str) -> Caller:
        if stored := await self._find(digest):
            # Feed keys are exempt, so that firewalls keep their lists through any outage.
            needs_account = stored.copied and stored.role != "feed"
            org = await self.organisation(stored.org_id)
            return Caller(narrow(stored, Credential), org, needs_account)
        raise _refusal()

    async def _load_organisation(self, org_id: str) -> Organisation | None:
        return await store.organisation(self._db, org_id)

    async def _find_many(self, digests: list[str]) -> list[store.Stored | None]:
        found = {each.hash: each for each in await store.credentials_by_hash(self._db, digests)}
        return [found.get(digest) for digest in digests]
