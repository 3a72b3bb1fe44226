"""Who may change which fields of an organisation, and how it is shown. No I/O."""

from msgspec import UNSET
from msgspec.structs import replace

from vedette_runtime.access.directory import Caller
from vedette_runtime.errors import Forbidden
from vedette_schema.access import Organisation
from vedette_schema.account import Org, OrgChange
from vedette_schema.wire import Timestamp, narrow

_NULLABLE = ("machine_limit", "trial_ends_at")
_FOR_ADMINS = {"name", "share_intel", "require_two_factor"}


def changed(org: Organisation, form: OrgChange, caller: Caller, now: Timestamp) -> Organisation:
    given = {
        name: value
        for name in OrgChange.__struct_fields__
        if (value := getattr(form, name)) is not UNSET and (value is not None or name in _NULLABLE)
    }
    if given.keys() - _FOR_ADMINS and not caller.is_operator:
        raise Forbidden("Only an operator may set tier, trusted, machineLimit or trialEndsAt.")
    # An expired trial is cleared, since it would override the tier or limit that is now granted.
    if org.lapsed(now) and given.keys() & {"tier", "machine_limit"}:
        org = replace(org, tier="community", machine_limit=None, trial_ends_at=None)
    return replace(org, **given)


def view(org: Organisation, now: Timestamp) -> Org:
    return narrow(org, Org, tier=org.tier_at(now), machine_limit=org.machine_limit_at(now))
