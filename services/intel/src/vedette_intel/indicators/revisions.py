"""The revisions that say when a blocklist must be built again, or a feed applied again."""

from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category

RETRACTIONS = "retractions"


def members(kind: IndicatorType, category: Category | None = None) -> str:
    """Which lines the default list holds, in any order. Touch `listed_entries` with it."""
    return f"members {kind} {category or 'of any category'}"


def listed_entries(kind: IndicatorType) -> str:
    """Anything about a listed entry, such as its score."""
    return f"listed {kind}"


def any_score(kind: IndicatorType) -> str:
    return f"scores {kind}"
