"""Hides the details of events that would reveal a marked entry to outsiders."""

from vedette_fleet.records.marked import store as marked
from vedette_fleet.records.threats.mentions import Mentions
from vedette_fleet.records.threats.store import ThreatRow
from vedette_fleet.telemetry.sign_ins.detection import LISTED
from vedette_runtime.db.queries import Queries
from vedette_schema.attacks import BLOCKLIST_HIT, MALWARE_DETECTED, SUSPICIOUS_SIGN_IN
from vedette_schema.indicators import Indicator, indicator_id


async def conceal(db: Queries, org_id: str, events: list[tuple[ThreatRow, Mentions]]) -> None:
    """Move such events' details to the marked columns. Call it before they are stored.

    The events then name no indicator, so nothing counts, blocks or shares it.
    """
    matched = [_matched(row, mentions) for row, mentions in events]
    secret = await marked.unpublished_among(db, org_id, [e for some in matched for e in some])
    for (row, mentions), some in zip(events, matched, strict=True):
        if entries := {entry for each in some for entry in secret.get(each.value, ())}:
            values = [each.value for each in mentions.all]
            row.marked_details = row.details
            row.marked_indicators = sorted({*entries, *map(indicator_id, values)})
            row.details, row.attacker, row.indicators = {}, None, None
            mentions.attacker, mentions.others = None, []


def _matched(row: ThreatRow, mentions: Mentions) -> list[Indicator]:
    """The indicators whose listing may have caused the event."""
    if row.type == MALWARE_DETECTED:
        return [each for each in mentions.others if each.type == "hash"]
    for_being_listed = row.type == SUSPICIOUS_SIGN_IN and row.details.get("cause") == LISTED
    return mentions.all if for_being_listed or row.type == BLOCKLIST_HIT else []
