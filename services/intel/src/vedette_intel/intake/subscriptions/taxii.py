"""Follows a TAXII 2.1 collection."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, ClassVar

import httpx

from vedette_intel.intake.subscriptions.download import Failed
from vedette_intel.intake.subscriptions.pages import Pages, line
from vedette_intel.reference.taxii import ROOT, TAXII
from vedette_schema.intel import ImportFormat
from vedette_schema.wire import Object

_COLLECTION_PATH = re.compile(r"/collections/[^/.]+(?:/objects)?/?\Z")
_AGEING = ("id", "created", "modified", "valid_until")


def looks_like_collection(url: httpx.URL) -> bool:
    return bool(_COLLECTION_PATH.search(url.path))


def is_answer(document: Any, response: httpx.Response) -> bool:
    """Whether the response is TAXII. Some servers send it as application/json."""
    if not isinstance(document, dict):
        return False
    return (
        response.headers.get("content-type", "").lower().startswith("application/taxii+json")
        or ("more" in document and ("objects" in document or len(document) == 1))
        or "can_read" in document
        or (looks_like_collection(response.url) and _is_envelope(document))
    )


def collection_at(url: httpx.URL) -> "Collection":
    return VedetteCollection() if f"{ROOT}collections/" in url.path else Collection()


class Collection(Pages):
    """Every version is passed on, and the STIX reader heeds their dates and revocations."""

    name = "TAXII"
    accept = TAXII
    format: ClassVar[ImportFormat] = "stix"
    exact = False

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[bytes] = set()
        self._has_indicators = False

    def take(self, page: Any, response: httpx.Response) -> httpx.URL | None:
        url = response.url
        if isinstance(page, dict) and "can_read" in page and not self._seen:
            self._seen.add(b"")
            return url.copy_with(path=url.path.rstrip("/") + "/objects/")
        if not _is_envelope(page):
            raise Failed("The answer is not a page of a TAXII collection's objects.")
        objects = page.get("objects") or []
        for each in objects:
            self._note(each)
        if not page.get("more", page.get("next")):
            return None
        # Some servers give the same `next` for every page, so a loop shows only in the contents.
        digest = hashlib.sha256(line({"page": objects or str(url)})).digest()
        if digest in self._seen:
            raise Failed("The source's pages go round in a circle.")
        self._seen.add(digest)
        if page.get("next"):
            return url.copy_set_param("next", str(page["next"]))
        if last := response.headers.get("x-taxii-date-added-last"):
            return url.copy_remove_param("next").copy_set_param("added_after", last)
        raise Failed("The source has more pages, but does not say how to get them.")

    def chunks(self) -> Iterator[bytes]:
        """One document, since an object's marking or campaign may be on another page."""
        if self._has_indicators:
            yield b'{"objects":['
            for number, record in enumerate(self.records.values()):
                yield b"," + record if number else record
            yield b"]}"

    def _note(self, each: Object) -> None:
        self.records[len(self.records)] = line(each)
        self._has_indicators |= each["type"] == "indicator"


class VedetteCollection(Collection):
    """Another Vedette's collection. Only listed entries pass, undated: it has allowed for age."""

    format = "jsonl"
    exact = True

    def chunks(self) -> Iterator[bytes]:
        return iter(self.records.values())

    def _note(self, each: Object) -> None:
        # A confidence of 0 marks a delisting. `valid_until` would need both clocks to agree.
        if each["type"] != "indicator" or each.get("confidence") == "0":
            self.records.pop(str(each.get("id")), None)
        else:
            undated = {name: value for name, value in each.items() if name not in _AGEING}
            self.records[str(each.get("id"))] = line(undated)


def _is_envelope(page: Any) -> bool:
    """An empty collection may answer with an empty object."""
    if not isinstance(page, dict) or (page and not page.keys() & {"objects", "more"}):
        return False
    objects = page.get("objects") or []
    return isinstance(objects, list) and all(isinstance(o, dict) and "type" in o for o in objects)
