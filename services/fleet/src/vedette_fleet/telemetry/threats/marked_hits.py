"""Hides the details of events that would reveal a marked entry to outsiders."""

from vedette_fleet.records.marked import store as marked
from vedette_fleet.records.threats.mentions import Mentions
from vedette_fleet.records.threats.store import ThreatRow
from vedette_fleet.telemetry.sign_ins.detection import LISTED
from vedette_runtime.db.queries import Queries
from vedette_schema.attacks import SUSPICIOUS_SIGN_IN
from vedette_schema.indicators import indicator_id


async def conceal(db: Queries, org_id: str, events: list[tuple[ThreatRow, Mentions]]) -> None:
    """Move such events' details to the marked columns. Call it before they are stored.

    The events then name no indicator, so nothing counts, blocks or shares it.
    """
    hits = [(row, mentions) for row, mentions in events if _reveals_a_listing(row)]
    named = [each for _, mentions in hits for each in mentions.all]
    secret = await marked.unpublished_among(db, org_id, named)
    for row, mentions in hits:
        values = [each.value for each in mentions.all]
        if entries := {entry for value in values for entry in secret.get(value, ())}:
            row.marked_details = row.details
            row.marked_indicators = sorted({*entries, *map(indicator_id, values)})
            row.details, row.attacker, row.indicators = {}, None, None
            mentions.attacker, mentions.others = None, []


def _reveals_a_listing(row: ThreatRow) -> bool:
    if row.type == SUSPICIOUS_SIGN_IN:
        return row.details.get("cause") == LISTED
    return row.type == "blocklist_hit"
