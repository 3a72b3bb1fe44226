"""Who may read without a key, and how often anyone may call."""

from vedette_intel.read_audit.tallies import ReadAudit
from vedette_intel.settings import IntelSettings
from vedette_runtime.access.directory import Caller
from vedette_runtime.clock import Clock
from vedette_runtime.errors import Unauthorised
from vedette_runtime.limits.addresses import client_network
from vedette_runtime.limits.gate import Gate, Rate
from vedette_runtime.limits.meter import Allowance


class IntelGate(Gate):
    def __init__(self, settings: IntelSettings, clock: Clock, reads: ReadAudit) -> None:
        self._reads = reads
        self.open_to_community = settings.community != "off"
        self._takes_community_keys = settings.community == "open"
        self._clock = clock
        self._share = settings.community_share
        self._limits: dict[Rate, int] = {
            "lookup": settings.lookups_per_minute,
            "write": settings.writes_per_minute,
            "list": settings.lists_per_minute,
            "feed": settings.feeds_per_minute,
        }

    def admit(self, caller: Caller) -> None:
        if caller.credential.kind == "community" and not self._takes_community_keys:
            raise Unauthorised("This deployment no longer takes community keys.")

    def note_read(self, caller: Caller, route: str, address: str) -> None:
        self._reads.note(caller.credential, route.removeprefix("/api/"), address)

    def allowances(
        self, caller: Caller | None, address: str, rate: Rate, params: dict[str, str]
    ) -> list[Allowance]:
        what, limit = f"{rate} requests a minute", self._limits[rate]
        if caller is None:
            holder = client_network(address)
        elif (key := caller.credential).rate_limit:
            return [Allowance(f"{key.id} {rate}", key.rate_limit, what)]
        elif caller.is_operator:
            return []
        elif caller.org.tier_at(self._clock.now()) == "community":
            holder = caller.org.id  # per organisation, or extra keys would multiply the limit
        else:
            return [Allowance(f"{key.id} {rate}", limit, what)]
        return [Allowance(f"{holder} {rate}", max(1, round(limit * self._share)), what)]
