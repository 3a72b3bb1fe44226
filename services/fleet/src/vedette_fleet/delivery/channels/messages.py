"""What a channel is sent, and its signature. No I/O."""

import base64
import secrets

from standardwebhooks import Webhook

from vedette_schema.channels import ChannelType
from vedette_schema.events import Entry
from vedette_schema.wire import Object, Timestamp, decode, encode

_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": " ", "\r": " "})
_LONGEST_VALUE = 300


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def body(kind: ChannelType, entry: Entry, org_id: str) -> str:
    if kind == "slack":
        return encode(_for_slack(entry)).decode()
    message = {"type": entry.type, "timestamp": entry.at, "org_id": org_id, "data": entry.body}
    return encode(message).decode()


def _for_slack(entry: Entry) -> Object:
    """Format an event for Slack, escaped so that an agent's text cannot add mentions or links."""
    lines = [f"Vedette: {entry.type.replace('_', ' ')}"]
    for name, value in decode(entry.body, Object).items():
        text = value if isinstance(value, str) else encode(value).decode()
        lines.append(f"{name}: {text[:_LONGEST_VALUE].translate(_SLACK_ESCAPES)}")
    # Link previews are off, or Slack would visit the malicious URLs that events name.
    return {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def headers(delivery_id: str, body: str, secret: str | None, now: Timestamp) -> dict[str, str]:
    plain = {"Content-Type": "application/json", "User-Agent": "Vedette"}
    if secret is None:
        return plain
    return plain | {
        "webhook-id": delivery_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery_id, now, body),
    }
