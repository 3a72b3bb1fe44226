"""Fleet's channels."""

from vedette_client.connection import Routes
from vedette_schema.channels import Channel

_PATH = "/api/channels"


class Channels(Routes):
    def all(self, *, org_id: str | None = None) -> list[Channel]:
        """A channel is failing while it has an `error`."""
        return list(self._api.get_all(_PATH, Channel, {"org_id": org_id}))
