"""Subscriptions as callers see them."""

import httpx
import msgspec

from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.intake.subscriptions.shape import Shape
from vedette_intel.intake.subscriptions.store import StoredSubscription
from vedette_runtime.encryption.vault import Vault, WrongKey
from vedette_runtime.web.call import Call
from vedette_schema.intel import ImportOptions
from vedette_schema.markings import rank
from vedette_schema.subscriptions import Contribution, Subscription
from vedette_schema.wire import Timestamp, decode, narrow


def subscription(
    stored: StoredSubscription, call: Call, now: Timestamp, contribution: Contribution | None = None
) -> Subscription:
    waiting = stored.due_at <= now and not stored.paused
    options = decode(stored.options, ImportOptions)
    shape = decode(stored.shape, Shape) if stored.shape else Shape()
    if not Clearance.of(call).sees(stored.org_id, shape.tlp):
        # The error's text could reveal how many marked entries the file has.
        error = stored.error and "The last fetch failed."
        stored = msgspec.structs.replace(stored, entries=shape.clear_entries, error=error)
    return narrow(
        stored,
        Subscription,
        url=shown_url(stored, call.runtime.part(Vault)),
        contribution=contribution,
        options=options,
        status="pending" if waiting else "error" if stored.error else "ok",
    )


def marking(stored: StoredSubscription) -> int:
    return rank(decode(stored.options, ImportOptions).tlp)


def shown_url(stored: StoredSubscription, vault: Vault) -> str:
    """The URL without its password, or without its user if that stands alone, as a token does."""
    parsed = httpx.URL(text := url(stored, vault))
    if not parsed.userinfo:
        return text
    user = parsed.userinfo.partition(b":")[0] + b":" if parsed.password else b""
    return str(parsed.copy_with(userinfo=user + b"***"))


def url(stored: StoredSubscription, vault: Vault) -> str:
    """The URL, or a placeholder if its key is lost, so that it can still be listed and deleted."""
    try:
        return vault.open(stored.sealed_url, stored.id)
    except WrongKey:
        return "(cannot be decrypted)"
