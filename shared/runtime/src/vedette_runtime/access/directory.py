"""Finds out who is calling, without a query once it has seen them."""

import asyncio

import msgspec

from vedette_runtime.access import store, tokens
from vedette_runtime.access.silence import Silence
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import Unauthorised, Unavailable
from vedette_runtime.events.bus import Bus
from vedette_runtime.events.follower import Follower
from vedette_schema.access import Credential, Organisation, Role, includes
from vedette_schema.wire import narrow

_CATCH_UP_SECONDS = 2


class Caller(msgspec.Struct, frozen=True, gc=False):
    credential: Credential
    org: Organisation
    # Whether it is honoured only while account, which could revoke it, is heard from.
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
    def __init__(self, db: Database, bus: Bus, silence_seconds: int) -> None:
        self.account: Follower | None = None
        self.silence = Silence(db)
        self._longest_silence = silence_seconds
        self._bus = bus
        self._db = db
        self._find = Batcher(self._find_many)
        self._callers = Cache(self._load_caller, self._revision, capacity=100_000)
        self._organisations = Cache(self._load_organisation, self._revision, capacity=10_000)

    @property
    def revision(self) -> int:
        return self._db.revisions[store.REVISION]

    async def authenticate(self, token: str) -> Caller:
        caller = await self._identify(token)
        if caller.needs_account and await self.out_of_touch():
            raise Unavailable(
                f"This service has had no word from account for over {self._longest_silence} s, "
                "so it cannot tell whether the credential has been revoked. The operator should "
                "check account and NATS.",
                "account_unreachable",
                retry_after=5,
            )
        return caller

    async def out_of_touch(self) -> bool:
        """Whether account has been silent for too long, and does not answer now either."""
        return self.silence.seconds > self._longest_silence and not await self._catch_up()

    async def _identify(self, token: str) -> Caller:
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
        """The organisation that an operator names, made here if account surely has none such."""
        if await self._organisations.get(org_id) is None:
            if await self._catch_up() or await self._runs_without_account():
                async with self._db.transaction() as tx:
                    await store.adopt_organisation(tx, org_id)
            self._organisations.forget(org_id)
        return await self.organisation(org_id)

    async def _runs_without_account(self) -> bool:
        if self._bus.state == "connected":
            return not await store.has_followed_account(self._db)
        return self._bus.state == "off"

    async def _catch_up(self) -> bool:
        """Whether the copy now has all that account had."""
        if self.account is None:
            return False
        try:
            await asyncio.wait_for(self.account.catch_up(), _CATCH_UP_SECONDS)
        except Exception:  # the follower meets the same fault, and reports it
            return False
        return True

    def _revision(self, key: str) -> int:
        return self.revision

    async def _load_caller(self, digest: str) -> Caller:
        if stored := await self._find(digest):
            # Firewalls keep their lists through any outage.
            needs_account = stored.copied and stored.role != "feed"
            org = await self.organisation(stored.org_id)
            return Caller(narrow(stored, Credential), org, needs_account)
        raise _refusal()

    async def _load_organisation(self, org_id: str) -> Organisation | None:
        return await store.organisation(self._db, org_id)

    async def _find_many(self, digests: list[str]) -> list[store.Stored | None]:
        found = {each.hash: each for each in await store.credentials_by_hash(self._db, digests)}
        return [found.get(digest) for digest in digests]
