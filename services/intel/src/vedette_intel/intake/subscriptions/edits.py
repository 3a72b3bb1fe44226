"""Checks a subscription's address, and applies a change to it. No I/O."""

import re

import httpx
import msgspec
from msgspec import UNSET

from vedette_domain.outbound import airgap_refusal
from vedette_domain.settings import DomainSettings
from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.intake.subscriptions import views
from vedette_intel.intake.subscriptions.store import StoredSubscription
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Forbidden, Invalid
from vedette_schema.intel import ImportOptions
from vedette_schema.markings import RED, rank
from vedette_schema.subscriptions import SubscriptionChange
from vedette_schema.wire import decode, encode

_HOST = re.compile(r"[\w.:-]{1,253}")
_SCHEDULE = {"paused", "interval_minutes"}


def checked_host(text: str, settings: DomainSettings) -> str:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    host = url.raw_host.decode()
    if url.scheme not in ("http", "https") or not _HOST.fullmatch(host) or (url.port or 0) > 65535:
        raise Invalid("url: expected an address that begins with http:// or https://")
    if cause := airgap_refusal(host, settings):
        raise Invalid(f"url: {cause}")
    return host


def given(change: SubscriptionChange) -> list[str]:
    return [name for name in change.__struct_fields__ if getattr(change, name) is not UNSET]


def apply(
    subscription: StoredSubscription, change: SubscriptionChange, clearance: Clearance, vault: Vault
) -> None:
    names = given(change)
    # Read in another format or from another address, a source could lose its markings.
    if set(names) - _SCHEDULE and not clearance.sees(subscription.org_id, RED):
        raise Forbidden(
            "Only paused and intervalMinutes may be changed from outside the subscription's "
            "organisation, or by a key that maxTlp limits."
        )
    for name in _SCHEDULE.intersection(names):
        setattr(subscription, name, getattr(change, name))
    _change_options(subscription, change)
    if change.url is not UNSET:
        _move(subscription, change.url, vault, keeps_header=change.header is UNSET)
    if (header := change.header) is not UNSET:
        subscription.header_name = header.name if header else None
        subscription.sealed_header = (
            vault.seal(header.value.strip(), subscription.id) if header else None
        )
        subscription.edited = True


def _change_options(subscription: StoredSubscription, change: SubscriptionChange) -> None:
    before = decode(subscription.options, ImportOptions)
    names = set(given(change)).intersection(ImportOptions.__struct_fields__)
    after = msgspec.structs.replace(before, **{name: getattr(change, name) for name in names})
    # A stricter marking must hold at once, and an edit waits for a fetch that may fail.
    if (after.tlp is None, rank(after.tlp)) != (before.tlp is None, rank(before.tlp)):
        raise Invalid("tlp: cannot be changed. Remove the subscription, and make it again.")
    if after != before:
        subscription.options, subscription.edited = msgspec.Raw(encode(after)), True


def _move(subscription: StoredSubscription, url: str, vault: Vault, *, keeps_header: bool) -> None:
    if url == views.shown_url(subscription, vault):
        return  # it was sent back as shown, perhaps without its password
    if keeps_header and subscription.sealed_header:
        old, new = httpx.URL(vault.open(subscription.sealed_url, subscription.id)), httpx.URL(url)
        if (old.scheme, old.netloc) != (new.scheme, new.netloc):
            raise Invalid(
                "header: the stored secret is not sent to another scheme, host or port. Give the "
                "credentials again, or remove them."
            )
    subscription.sealed_url, subscription.edited = vault.seal(url, subscription.id), True
