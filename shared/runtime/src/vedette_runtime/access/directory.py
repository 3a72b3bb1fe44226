"""Finds out who is calling, without a query once it has seen them."""

import asyncio
from contextlib import suppress

import msgspec

from vedette_runtime.access import store, tokens
from vedette_runtime.batching import Batcher
from vedette_runtime.cache import Cache
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import Unauthorised, Unavailable
from vedette_runtime.log.follower import Follower
from vedette_schema.access import Credential, Organisation, Role, includes

_CATCH_UP_SECONDS = 2


class Caller(msgspec.Struct, frozen=True, gc=False):
    credential: Credential
    org: Organisation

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
    def __init__(self, db: Database) -> None:
        self.account: Follower | None = None
        self._db = db
        self._find = Batcher(self._find_many)
        self._callers = Cache(self._load_caller, self._revision, capacity=100_000)
        self._organisations = Cache(self._load_organisation, self._revision, capacity=10_000)

    @property
    def revision(self) -> int:
        return self._db.revisions[store.REVISION]

    async def authenticate(self, token: str) -> Caller:
        if not tokens.is_token(token):
            raise _refusal()
        digest = tokens.digest(token)
        try:
            return await self.recheck(digest)
        except Unauthorised:
            if self.account is None or not tokens.is_from_account(token):
                raise
        await self._catch_up()  # it may be newer than this service's copy
        return await self.recheck(digest)

    async def recheck(self, digest: str) -> Caller:
        """The holder of a credential, as things stand now."""
        caller = await self._callers.get(digest)
        if (ends := caller.credential.expires_at) and ends <= self._db.clock.now():
            raise _refusal()
        return caller

    async def organisation(self, org_id: str) -> Organisation:
        """One that is not known yet counts as untrusted community."""
        return await self._organisations.get(org_id) or Organisation(id=org_id, name=org_id)

    async def adopt(self, org_id: str) -> Organisation:
        """The organisation that an operator names, made here if account does not know it."""
        if await self._organisations.get(org_id) is None:
            await self._catch_up()
            async with self._db.transaction() as tx:
                await store.adopt_organisation(tx, org_id)
            self._organisations.forget(org_id)
        return await self.organisation(org_id)

    async def _catch_up(self) -> None:
        if self.account:
            with suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(self.account.catch_up(), _CATCH_UP_SECONDS)

    def _revision(self, key: str) -> int:
        return self.revision

    async def _load_caller(self, digest: str) -> Caller:
        if credential := await self._find(digest):
            return Caller(credential, await self.organisation(credential.org_id))
        raise _refusal()

    async def _load_organisation(self, org_id: str) -> Organisation | None:
        return await store.organisation(self._db, org_id)

    async def _find_many(self, digests: list[str]) -> list[Credential | None]:
        found = {each.hash: each for each in await store.credentials_by_hash(self._db, digests)}
        return [found.get(digest) for digest in digests]
