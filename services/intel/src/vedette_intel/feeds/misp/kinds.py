"""MISP's types and categories, for the kinds of value that Vedette holds. No I/O."""

from fnmatch import fnmatchcase
from glob import escape

from vedette_intel.feeds.exports.misp import HASHES, TYPES, category_of
from vedette_intel.feeds.misp.parameters import Terms
from vedette_schema.wire import Object

_CATEGORIES = {name: category_of(kind) for kind, name in TYPES.items()}
_CATEGORIES |= dict.fromkeys(HASHES.values(), category_of("hash"))
# Vedette does not record these distinctions, so a value answers to either name.
_ALSO = {"ip-dst": ["ip-src"], "domain": ["hostname"], "email": ["email-src"]}
_LONGEST_TERM = 40


def matching(types: Terms | None, categories: Terms | None) -> dict[str, str]:
    """The types that pass both filters, each with the first of its names that does."""
    return {
        own: names[0]
        for own, category in _CATEGORIES.items()
        if _passes(category, categories)
        and (names := [name for name in _names(own) if _passes(name, types)])
    }


def described() -> Object:
    categories = {name: category for own, category in _CATEGORIES.items() for name in _names(own)}
    by_category = {
        category: [name for name in categories if categories[name] == category]
        for category in categories.values()
    }
    return {
        "types": list(categories),
        "categories": list(by_category),
        "category_type_mappings": by_category,
        "sane_defaults": {
            name: {"default_category": category, "to_ids": int(name != TYPES["cve"])}
            for name, category in categories.items()
        },
    }


def _names(own: str) -> list[str]:
    return [own, *_ALSO.get(own, [])]


def _passes(name: str, terms: Terms | None) -> bool:
    def fits(term: str) -> bool:
        if len(term) > _LONGEST_TERM:  # It would be slow to compile.
            return False
        return fnmatchcase(name.lower(), escape(term.lower()).replace("%", "*"))

    return terms is None or (
        (not terms.any_of or any(map(fits, terms.any_of)))
        and all(map(fits, terms.all_of))
        and not any(map(fits, terms.none_of))
    )
