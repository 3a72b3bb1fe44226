"""What a channel is sent, and its signature. No I/O."""

import base64
import secrets
from collections import Counter
from collections.abc import Callable
from itertools import zip_longest

import msgspec
from standardwebhooks import Webhook

from vedette_domain.mail import MailText
from vedette_fleet.delivery.channels.notices.text import counted, moment, plain, words
from vedette_fleet.delivery.channels.pacing import URGENT
from vedette_schema.wire import Timestamp, encode

_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Slack cuts a message at 40,000 characters, and advises a tenth of that.
_SLACK_CHARACTERS = 4000
_MAIL_CHARACTERS = 100_000
_LONGEST_SUBJECT = 150


class Item(msgspec.Struct):
    """One event of a message."""

    id: str
    event: str
    text: str
    link: str | None
    created_at: Timestamp


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def link(portal_url: str | None, page: str) -> str | None:
    return f"{portal_url.rstrip('/')}/#{page}" if portal_url else None


def for_webhook(item: Item, org_id: str, data: object) -> str:
    message = {"type": item.event, "timestamp": item.created_at, "org_id": org_id, "data": data}
    return encode(message | {"text": item.text, "link": item.link}).decode()


def for_slack(items: list[Item]) -> str:
    """Escaped, so that an agent's text cannot add mentions or links."""
    text = _text(items, _SLACK_CHARACTERS, lambda line: line.translate(_SLACK_ESCAPES))
    # Link previews are off, or Slack would visit the malicious URLs that events name.
    options = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return encode({"text": text} | options).decode()


def for_mail(items: list[Item], channel_name: str) -> MailText:
    subject = items[0].text.partition(". ")[0].rstrip(".") if len(items) == 1 else _tally(items)
    if len(subject) > _LONGEST_SUBJECT:
        subject = subject[:_LONGEST_SUBJECT] + "…"
    footer = f'Vedette sent this to its channel "{plain(channel_name)}".'
    return MailText(f"[Vedette] {subject}", f"{_text(items, _MAIL_CHARACTERS, str)}\n\n{footer}\n")


def _tally(items: list[Item]) -> str:
    counts = Counter(each.event for each in items)
    names = sorted(counts, key=lambda name: (name not in URGENT, name))
    kinds = ", ".join(f"{words(name)} ({counts[name]:,})" for name in names)
    return f"{counted(len(items), 'event')}: {kinds}"


def _text(items: list[Item], room: int, escape: Callable[[str], str]) -> str:
    """One event in full, or a digest that spells out as many as fit and counts them all."""

    def paragraph(item: Item) -> str:
        return escape("\n".join(filter(None, (item.text, item.link))))

    if len(items) == 1:
        return paragraph(items[0])
    shown: dict[int, str] = {}
    for place in _by_importance(items):
        text = f"{moment(items[place].created_at)}: {paragraph(items[place])}"
        if (room := room - len(text)) < 0 and shown:
            break
        shown[place] = text
    parts = [f"{_tally(items)}.", *(shown[place] for place in sorted(shown))]
    if rest := len(items) - len(shown):
        parts.append(f"And {rest:,} more. `vedette channels deliveries` lists them all.")
    return "\n\n".join(parts)


def _by_importance(items: list[Item]) -> list[int]:
    """The items' places, a type at a time in turn, so that no flood buries a rare event."""
    by_type: dict[str, list[int]] = {}
    for place, item in sorted(enumerate(items), key=lambda each: each[1].event not in URGENT):
        by_type.setdefault(item.event, []).append(place)
    return [place for turn in zip_longest(*by_type.values()) for place in turn if place is not None]


def headers(delivery_id: str, body: str, secret: str | None, now: Timestamp) -> dict[str, str]:
    common = {"Content-Type": "application/json", "User-Agent": "Vedette"}
    if secret is None:
        return common
    return common | {
        "webhook-id": delivery_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery_id, now, body),
    }
