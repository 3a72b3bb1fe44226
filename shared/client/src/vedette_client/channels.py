"""Fleet's channels."""

from collections.abc import Iterator

from vedette_client.connection import Routes, segment
from vedette_schema.channels import (
    Channel,
    ChannelTest,
    CreatedChannel,
    Delivery,
    DeliveryStatus,
    NewChannel,
)

_PATH = "/api/channels"


class Channels(Routes):
    def all(self, *, org_id: str | None = None) -> list[Channel]:
        """A channel is failing while it has an `error`."""
        return list(self._api.get_all(_PATH, Channel, {"org_id": org_id}))

    def create(self, channel: NewChannel) -> CreatedChannel:
        return self._api.post(_PATH, channel, CreatedChannel, repeat="never")

    def delete(self, channel_id: str) -> None:
        self._api.delete(f"{_PATH}/{segment(channel_id)}")

    def deliveries(
        self, channel_id: str, *, status: DeliveryStatus | None = None
    ) -> Iterator[Delivery]:
        """Newest first."""
        path = f"{_PATH}/{segment(channel_id)}/deliveries"
        return self._api.get_all(path, Delivery, {"status": status})

    def test(self, channel_id: str) -> ChannelTest:
        """Send a message now, and wait for the result."""
        path = f"{_PATH}/{segment(channel_id)}/test"
        return self._api.post(path, None, ChannelTest, repeat="never")
