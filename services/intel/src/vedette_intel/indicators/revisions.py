"""The revisions that say when a blocklist must be built again."""

from vedette_schema.indicators import IndicatorType


def listed_entries(kind: IndicatorType) -> str:
    return f"listed {kind}"


def any_score(kind: IndicatorType) -> str:
    return f"scores {kind}"
