"""Intel's subscriptions."""

from vedette_client.connection import Routes, segment, unwrap
from vedette_schema.intel import Retracted
from vedette_schema.subscriptions import NewSubscription, Refresh, Subscription, SubscriptionChange

_PATH = "/api/subscriptions"


class Subscriptions(Routes):
    def create(self, subscription: NewSubscription) -> Subscription:
        return self._api.post(_PATH, subscription, Subscription, repeat="never")

    def all(self, *, compare: bool = False) -> list[Subscription]:
        """With `compare`, each has its `contribution`."""
        return list(self._api.get_all(_PATH, Subscription, {"compare": "true"} if compare else {}))

    def get(self, subscription_id: str) -> Subscription:
        return self._api.get(f"{_PATH}/{segment(subscription_id)}", Subscription)

    def update(self, subscription_id: str, change: SubscriptionChange) -> Subscription:
        path = f"{_PATH}/{segment(subscription_id)}"
        return unwrap(self._api.send("PATCH", path, repeat="harmless", body=change), Subscription)

    def refresh(self, subscription_id: str, *, force: bool = False) -> Subscription:
        path = f"{_PATH}/{segment(subscription_id)}/refresh"
        return self._api.post(path, Refresh(force), Subscription, repeat="harmless")

    def delete(self, subscription_id: str) -> Retracted:
        path = f"{_PATH}/{segment(subscription_id)}"
        return unwrap(self._api.delete(path), Retracted)
