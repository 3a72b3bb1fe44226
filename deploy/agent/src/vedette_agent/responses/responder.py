"""Carries out the policy's auto_respond and custom rules."""

from collections.abc import Callable, Sequence

from vedette_agent.blocking.protection import Protection
from vedette_agent.findings import Finding
from vedette_agent.link.membership import Link
from vedette_agent.state import State
from vedette_schema.actions import ActionName, ActionReport
from vedette_schema.fleet import Pulse


class Responder:
    def __init__(self, state: State, protection: Protection, allowed: Sequence[ActionName]) -> None:
        self.actions: list[str] = []
        self.has_conditions = False

    def problems(self) -> list[str]:
        """Why each of the plan's responses that cannot be carried out here cannot."""
        return []

    def in_force(self) -> list[ActionReport]:
        return []

    def consider(self, findings: list[Finding]) -> None:
        """Returns at once."""

    def take(self, pulse: Pulse) -> None:
        """Note the verdicts and orders in a heartbeat's answer."""

    def run(self) -> None:
        """Act, and end what is due. It never waits for fleet."""

    def deliver(self, link_when_ready: Callable[[], Link]) -> None:
        """Send fleet the requests for approval and the actions' results."""

    def remove(self) -> None:
        """The agent has been removed from fleet."""
