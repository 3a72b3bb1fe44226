"""Resolves the markings that STIX objects refer to."""

from typing import Any

from vedette_intel.intake.imports.entry import Marking
from vedette_intel.intake.imports.files.banners import STIX_MARKINGS
from vedette_intel.intake.imports.records import details, markings
from vedette_schema.wire import Object


class Definitions:
    def __init__(self, objects: list[Object]) -> None:
        self._by_id = {id: Marking(tlp) for id, tlp in STIX_MARKINGS.items()}
        for each in objects:
            if each.get("type") == "marking-definition" and isinstance(id := each.get("id"), str):
                defined = _defined(each)
                if id in STIX_MARKINGS:
                    defined = Marking(defined.stated)
                self._by_id[id] = markings.strictest(
                    defined, self._by_id.get(id, markings.UNMARKED)
                )

    def marking(self, each: Object) -> Marking:
        """A marking on any of its properties holds for the whole object."""
        references = list(details.listed(each.get("object_marking_refs") or []))
        for granular in details.listed(each.get("granular_markings") or []):
            if not isinstance(granular, dict):
                references.append(None)
            elif "marking_ref" in granular or "lang" not in granular:
                references.append(granular.get("marking_ref"))
        # Exports from other tools also carry TLP as a label or a custom property.
        custom = {name: each[name] for name in each if name == "labels" or "tlp" in name.lower()}
        return markings.strictest(markings.within(custom), *map(self._resolved, references))

    def _resolved(self, reference: Any) -> Marking:
        if not isinstance(reference, str):
            return markings.DOUBTFUL
        return self._by_id.get(reference, markings.DOUBTFUL)


def _defined(definition: Object) -> Marking:
    found = markings.within(definition)
    # A statement is usually a copyright notice, but some tools put TLP in one.
    if found.stated or definition.get("definition_type") == "statement":
        return found
    return markings.DOUBTFUL
