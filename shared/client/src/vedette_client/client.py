"""The way in to all three services."""

from dataclasses import asdict
from functools import cached_property
from typing import Self

from vedette_client.account import Account
from vedette_client.agents import Agents
from vedette_client.blocks import Blocks
from vedette_client.channels import Channels
from vedette_client.connection import Connection, unwrap
from vedette_client.environment import read_environment
from vedette_client.errors import ApiError
from vedette_client.fleet import Fleet
from vedette_client.installers import Installers
from vedette_client.intel import Intel
from vedette_client.policies import Policies
from vedette_client.search import Search
from vedette_client.subscriptions import Subscriptions
from vedette_client.threats import Threats
from vedette_schema.health import Readiness

SERVICES = ("intel", "fleet", "account")
_PROBE_SECONDS = 5


class Vedette:
    """One credential on one deployment. Only the services that are used need an address."""

    def __init__(
        self,
        *,
        intel_url: str | None = None,
        fleet_url: str | None = None,
        account_url: str | None = None,
        token: str | None = None,
        ca_file: str | None = None,
        attempts: int = 5,
    ) -> None:
        self._urls = {"intel": intel_url, "fleet": fleet_url, "account": account_url}
        self._token = token
        self._ca_file = ca_file
        self._attempts = attempts
        self._connections: dict[str, Connection] = {}

    @classmethod
    def from_environment(cls) -> Self:
        return cls(**asdict(read_environment()))

    def with_token(self, token: str) -> Self:
        """Another client of the same deployment, to be closed on its own."""
        return self._copy(token, self._attempts)

    def without_retries(self) -> Self:
        """Another client with the same credential, to be closed on its own."""
        return self._copy(self._token, 1)

    def _copy(self, token: str | None, attempts: int) -> Self:
        urls = {f"{service}_url": url for service, url in self._urls.items()}
        return type(self)(**urls, token=token, ca_file=self._ca_file, attempts=attempts)

    def knows(self, service: str) -> bool:
        """Whether the service has an address."""
        return bool(self._urls[service])

    def readiness(self, service: str) -> Readiness:
        """Raises `ApiError` unless the service and its database answer within a few seconds."""
        with self._copy(None, 1) as anonymous:
            connection = anonymous.connection(service)
            answer = connection.send("GET", "/ready", repeat="harmless", timeout=_PROBE_SECONDS)
            return unwrap(answer, Readiness)

    @cached_property
    def intel(self) -> Intel:
        return Intel(self.connection("intel"))

    @cached_property
    def search(self) -> Search:
        return Search(self.connection("intel"))

    @cached_property
    def subscriptions(self) -> Subscriptions:
        return Subscriptions(self.connection("intel"))

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(self.connection("fleet"))

    @cached_property
    def agents(self) -> Agents:
        return Agents(self.connection("fleet"))

    @cached_property
    def policies(self) -> Policies:
        return Policies(self.connection("fleet"))

    @cached_property
    def threats(self) -> Threats:
        return Threats(self.connection("fleet"))

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.connection("fleet"))

    @cached_property
    def channels(self) -> Channels:
        return Channels(self.connection("fleet"))

    @cached_property
    def installers(self) -> Installers:
        return Installers(self.connection("fleet"))

    @cached_property
    def account(self) -> Account:
        return Account(self.connection("account"))

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connection(self, service: str) -> Connection:
        """For a route that has no method of its own."""
        url = self._urls[service]
        if not url:
            raise ApiError.not_configured(f"no address is known for {service}")
        if service not in self._connections:
            self._connections[service] = Connection(url, self._token, self._ca_file, self._attempts)
        return self._connections[service]
