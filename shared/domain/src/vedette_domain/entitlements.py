"""What an organisation may do, by its trust, its tier and what it has stored today."""

from vedette_domain.settings import DomainSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden
from vedette_runtime.limits.meter import DAY, Allowance
from vedette_runtime.web.call import Call
from vedette_schema.access import TIERS, Organisation, Tier


def require_trust(call: Call, action: str) -> None:
    if not call.trusted:
        raise Forbidden(f"Only an organisation that the operator trusts may {action}.", "untrusted")


def require_tier(call: Call, needed: Tier, feature: str, org: Organisation | None = None) -> None:
    """Of the caller's organisation, or of the one that it acts for."""
    held = (org or call.caller.org).tier_at(call.now)
    if TIERS.index(held) < TIERS.index(needed):
        message = f"{feature} needs the tier {needed}; the organisation has {held}."
        raise Forbidden(message, "tier_required")


def charge_body(call: Call, tx: Transaction, sender_id: str) -> None:
    """Count the body against what an agent or a community key may store in a day.

    Call it within the work of `Call.once`, which a retry does not repeat.
    """
    limit = call.runtime.part(DomainSettings).stored_bytes_per_day
    allowance = Allowance(f"{sender_id} bytes", limit, "stored bytes a day", DAY)
    call.runtime.meter.charge_on_commit(tx, allowance, len(call.body))
