"""Intel's subscriptions."""

from vedette_client.connection import Connection, unwrap
from vedette_client.paths import segment
from vedette_schema.intel import Retracted
from vedette_schema.subscriptions import NewSubscription, Refresh, Subscription

_PATH = "/api/subscriptions"


class Subscriptions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, subscription: NewSubscription) -> Subscription:
        return self._connection.post(_PATH, subscription, Subscription, repeat="never")

    def all(self) -> list[Subscription]:
        return list(self._connection.get_all(_PATH, Subscription))

    def get(self, subscription_id: str) -> Subscription:
        return self._connection.get(f"{_PATH}/{segment(subscription_id)}", Subscription)

    def refresh(self, subscription_id: str, *, force: bool = False) -> Subscription:
        path = f"{_PATH}/{segment(subscription_id)}/refresh"
        return self._connection.post(path, Refresh(force), Subscription, repeat="harmless")

    def delete(self, subscription_id: str) -> Retracted:
        path = f"{_PATH}/{segment(subscription_id)}"
        return unwrap(self._connection.send("DELETE", path, repeat="never"), Retracted)
