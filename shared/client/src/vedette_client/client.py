"""The way in to all three services."""

from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from typing import Self

from vedette_client.account import Account
from vedette_client.connection import Connection
from vedette_client.environment import read_environment
from vedette_client.errors import ApiError
from vedette_client.fleet import Fleet
from vedette_client.intel import Intel
from vedette_client.subscriptions import Subscriptions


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
        self._connections = ExitStack()

    @classmethod
    def from_environment(cls) -> Self:
        return cls(**asdict(read_environment()))

    @cached_property
    def intel(self) -> Intel:
        return Intel(self._connect("intel"))

    @cached_property
    def subscriptions(self) -> Subscriptions:
        return Subscriptions(self._connect("intel"))

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(self._connect("fleet"))

    @cached_property
    def account(self) -> Account:
        return Account(self._connect("account"))

    def close(self) -> None:
        self._connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, service: str) -> Connection:
        url = self._urls[service]
        if not url:
            raise ApiError.not_configured(f"no address is known for {service}")
        connection = Connection(url, self._token, self._ca_file, self._attempts)
        self._connections.callback(connection.close)
        return connection
