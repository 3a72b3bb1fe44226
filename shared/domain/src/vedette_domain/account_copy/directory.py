"""Identifies callers from the copy of account, and stops trusting a copy that is too old."""

import asyncio
from functools import partial

from vedette_domain.account_copy.replica import AccountReplica
from vedette_domain.account_copy.silence import AccountSilence
from vedette_domain.settings import DomainSettings
from vedette_runtime.access import store, tokens
from vedette_runtime.access.directory import Caller, Directory
from vedette_runtime.access.session_uses import REPORT_SECONDS
from vedette_runtime.errors import Unauthorised, Unavailable
from vedette_runtime.runtime import Runtime
from vedette_schema.events import Encoded, Position, Question, SessionsUsed
from vedette_schema.wire import Timestamp, encode

_CATCH_UP_SECONDS = 2
_SHARE_SECONDS = 5


def follow_account(runtime: Runtime, settings: DomainSettings) -> None:
    """Call this before making any part that keeps `runtime.directory`."""
    runtime.directory = directory = CopiedDirectory(runtime, settings.account_silence_seconds)
    runtime.provide(directory=directory)
    # A new worker refuses account's credentials until it has read how long the silence is.
    runtime.on_start.append(directory.silence.share)
    runtime.repeat("share account's silence", directory.silence.share, _SHARE_SECONDS)
    report = partial(directory.session_uses.report, directory.tell_account)
    runtime.flush_every("report the use of sessions", report, REPORT_SECONDS)


class CopiedDirectory(Directory):
    def __init__(self, runtime: Runtime, longest_silence: int) -> None:
        super().__init__(runtime.db)
        self.silence = AccountSilence(runtime.db)
        self._longest_silence = longest_silence
        self._bus = runtime.bus
        self._account = runtime.follow(AccountReplica(), on_caught_up=self.silence.end)

    async def authenticate(self, token: str) -> Caller:
        try:
            caller = await super().authenticate(token)
        except Unauthorised:
            if self._account is None or not _is_from_account(token):
                raise
            await self._catch_up()  # the credential may be newer than the copy
            caller = await super().authenticate(token)
        if caller.needs_account and await self.out_of_touch():
            raise Unavailable(
                f"This service has had no word from account for over {self._longest_silence} s, "
                "so it cannot tell whether the credential has been revoked. The operator should "
                "check account and NATS.",
                "account_unreachable",
                retry_after=5,
            )
        return caller

    async def tell_account(self, uses: dict[str, Timestamp]) -> None:
        question = Question(Position.start(), notice=Encoded.of(SessionsUsed(uses)))
        await self._bus.ask("account", encode(question))

    async def out_of_touch(self) -> bool:
        """Whether account has been silent for too long, and does not answer now either."""
        return self.silence.seconds > self._longest_silence and not await self._catch_up()

    async def may_create_organisations(self) -> bool:
        """Only if account cannot have one that is missing here: the copy is current, or unused."""
        if await self._catch_up():
            return True
        if self._bus.state == "connected":
            return not await store.has_followed_account(self._db)
        return self._bus.state == "off"

    async def _catch_up(self) -> bool:
        """Whether the copy now has all that account had."""
        if self._account is None:
            return False
        try:
            await asyncio.wait_for(self._account.catch_up(), _CATCH_UP_SECONDS)
        except Exception:  # the follower meets the same fault, and reports it
            return False
        return True


def _is_from_account(token: str) -> bool:
    prefixes = tokens.PREFIXES["session"], tokens.PREFIXES["key"]
    return tokens.is_token(token) and token.startswith(prefixes)
