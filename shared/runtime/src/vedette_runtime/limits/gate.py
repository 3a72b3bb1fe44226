"""A service's admission policy: what needs no credential, and which rate limits apply."""

from typing import Literal

from vedette_runtime.access.directory import Caller
from vedette_runtime.limits.addresses import client_network
from vedette_runtime.limits.meter import Allowance
from vedette_runtime.settings import Settings

Rate = Literal["lookup", "write", "list", "feed", "heartbeat", "free"]


class Gate:
    """The default, which services override: nothing is open, and all routes share one limit."""

    open_to_community = False

    def __init__(self, settings: Settings) -> None:
        self._per_minute = settings.requests_per_minute

    def admit(self, caller: Caller) -> None:
        """Raise to refuse a credential although it is valid."""

    async def explain_refusal(self, token: str) -> None:
        """Raise a more exact error for a token that is not valid, where there is one."""

    def note_read(self, caller: Caller, route: str, address: str) -> None:
        """Called after each successful read with a credential, for a service that audits them."""

    def allowances(
        self, caller: Caller | None, address: str, rate: Rate, params: dict[str, str]
    ) -> list[Allowance]:
        if caller is None:
            return [Allowance(client_network(address), self._per_minute)]
        key = caller.credential
        if key.rate_limit:
            return [Allowance(f"{key.id} {rate}", key.rate_limit)]
        return [] if caller.is_operator else [Allowance(key.id, self._per_minute)]
