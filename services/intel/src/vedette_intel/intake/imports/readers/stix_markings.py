"""Resolves the markings that STIX objects refer to."""

from typing import Any

from vedette_intel.intake.imports.entry import Marking
from vedette_intel.intake.imports.records import details, markings
from vedette_schema.markings import Tlp
from vedette_schema.wire import Object

# Bundles may use these without defining them. TLP 1's come first, then TLP 2.0's.
_WELL_KNOWN: dict[str, Tlp] = {
    "marking-definition--613f2e26-407d-48c7-9eca-b8e91df99dc9": "clear",
    "marking-definition--34098fce-860f-48ae-8e50-ebd3cc5e41da": "green",
    "marking-definition--f88d31f6-486f-44da-b317-01333bde0b82": "amber",
    "marking-definition--5e57c739-391a-4eb3-b6be-7d15ca92d5ed": "red",
    "marking-definition--94868c89-83c2-464b-929b-a1a8aa3c8487": "clear",
    "marking-definition--bab4a63c-aed9-4cf5-a766-dfca5abac2bb": "green",
    "marking-definition--55d920b0-5e8b-4f79-9ee9-91f868d9b421": "amber",
    "marking-definition--939a9414-2ddd-4d32-a0cd-375ea402b003": "amber+strict",
    "marking-definition--e828b379-4e03-4974-9ac4-e53a884c97c1": "red",
}


class Definitions:
    def __init__(self, objects: list[Object]) -> None:
        self._by_id = {id: Marking(tlp) for id, tlp in _WELL_KNOWN.items()}
        for each in objects:
            if each.get("type") == "marking-definition" and isinstance(id := each.get("id"), str):
                defined = _defined(each)
                if id in _WELL_KNOWN:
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
