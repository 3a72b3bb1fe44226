"""Channels, what is delivered to them, and alerts."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.events import Event
from vedette_schema.wire import Name, Severity, Timestamp, Wire, org_id_field

ChannelType = Literal["webhook", "slack"]
ChannelKind = Literal[ChannelType, "email"]
DeliveryStatus = Literal["pending", "delivered", "failed"]


class NewChannel(Wire):
    """`events` are types of the stream. A rule's `notifyChannels` needs only the name.

    The `url` of an `email` channel is one address, with or without `mailto:`.
    """

    name: Name
    url: Annotated[str, Meta(max_length=2048)]
    type: ChannelKind = "webhook"
    events: list[Name] = []
    org_id: Name | None = org_id_field()


class Channel(Wire, kw_only=True):
    """`target` is the URL without its path and query, which are often a secret.

    `kind` is the `type` that it was made with. `type` has `webhook` for an `email` channel.
    A channel is failing while it has an `error`, which is that of its last attempt.
    """

    id: str
    org_id: str = field(name="org_id")
    name: str
    kind: ChannelKind
    type: ChannelType
    target: str
    events: list[str]
    created_at: Timestamp
    error: str | None = None
    failing_since: Timestamp | None = None


class CreatedChannel(Channel, kw_only=True):
    """`secret` verifies a webhook's signatures, and is shown only here."""

    secret: str | None


class Delivery(Wire, kw_only=True):
    """`id` is sent as `webhook-id`. `error` is that of the last attempt.

    `text` says what happened, and `link` leads to the console.
    """

    id: str
    event: str
    text: str | None = None
    link: str | None = None
    status: DeliveryStatus
    attempts: int
    error: str | None
    created_at: Timestamp
    last_attempt_at: Timestamp | None
    next_attempt_at: Timestamp | None


class ChannelTest(Wire):
    """`error` says why the test message was not delivered."""

    delivered: bool
    error: str | None


class AlertTriggered(Event):
    """The agent is the one whose batch made the count."""

    NAME = "alert_triggered"
    severity: Severity
    count_per_hour: int
    count: int
    notify_channels: list[str]
    agent_id: str
    hostname: str
