"""How often agents may call."""

from vedette_fleet.settings import FleetSettings
from vedette_runtime.access.directory import Caller
from vedette_runtime.limits.gate import Gate, Rate
from vedette_runtime.limits.meter import Allowance


class FleetGate(Gate):
    def __init__(self, settings: FleetSettings) -> None:
        super().__init__(settings)
        self._per_agent = settings.agent_requests_per_minute

    def allowances(
        self, caller: Caller | None, address: str, rate: Rate, params: dict[str, str]
    ) -> list[Allowance]:
        role = caller.credential.role if caller else None
        if caller and role == "agent":
            agent = caller.credential.id
        elif caller and role == "gateway" and "agent_id" in params:
            agent = f"{caller.org.id} {params['agent_id'][:64]}"
        else:
            return super().allowances(caller, address, rate, params)
        # Counted apart, so that a flood of events never makes an agent look dead.
        key = f"{agent} heartbeats" if rate == "heartbeat" else agent
        return [Allowance(key, self._per_agent, "requests a minute for an agent", shared=False)]
