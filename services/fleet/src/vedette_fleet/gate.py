"""How often agents may call, and what a removed one is told."""

from vedette_fleet.records.agents import store as agents
from vedette_fleet.settings import FleetSettings
from vedette_runtime.access import tokens
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Unauthorised
from vedette_runtime.limits.gate import Gate, Rate
from vedette_runtime.limits.meter import Allowance


class FleetGate(Gate):
    def __init__(self, settings: FleetSettings, db: Queries) -> None:
        super().__init__(settings)
        self._db = db
        self._per_agent = settings.agent_requests_per_minute

    async def explain_refusal(self, token: str) -> None:
        of_agent = tokens.is_token(token) and token.startswith(tokens.PREFIXES["agent"])
        if of_agent and await agents.was_removed_for_good(self._db, tokens.digest(token)):
            raise Unauthorised("A person removed this agent. Do not enrol again.", "agent_removed")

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
        # Heartbeats have their own limit, so that a flood of events never makes an agent look dead.
        key = f"{agent} heartbeats" if rate == "heartbeat" else agent
        return [Allowance(key, self._per_agent, "requests a minute for an agent", shared=False)]
