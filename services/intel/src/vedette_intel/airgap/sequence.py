"""Which bundle may follow which. No I/O."""

from vedette_intel.airgap.store import Import
from vedette_runtime.errors import Conflict
from vedette_schema.airgap import BundleHead


def check(head: BundleHead, latest: Import | None) -> None:
    """`latest` is the import that was begun last, finished or not."""
    refusal = f"Nothing was changed: bundle {head.number}"
    if latest and latest.head.id == head.id:
        if latest.finished_at:
            raise Conflict(f"{refusal} is already imported.", "already_imported")
        return
    if latest and head.created_at <= latest.head.created_at:
        raise Conflict(
            f"{refusal} of {head.created_at} is older than bundle {latest.head.number} of "
            f"{latest.head.created_at}, which this side has.",
            "older_bundle",
        )
    if head.since_id is None:
        return
    if latest is None:
        advice = "this side has none. Import a whole bundle first"
    elif latest.finished_at:
        if head.since_id == latest.head.id:
            return
        advice = f"this side has {latest.head.number} of {latest.head.created_at}. "
        advice += "Export one since that, or a whole one"
    else:
        # A later bundle with the same base covers all that the interrupted one did.
        if head.since_id == latest.head.since_id:
            return
        advice = f"the import of {latest.head.number} was interrupted. Repeat that first"
    raise Conflict(f"{refusal} follows bundle {head.since}, but {advice}.", "out_of_sequence")
