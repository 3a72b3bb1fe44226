"""The generated pages say what the code does."""

import re
from typing import Annotated, Any, Literal

from litestar import Router, post
from litestar.params import JSONBody
from msgspec import UNSET, Meta, UnsetType

from docs.generate import reference
from docs.generate.apps import unstarted_app
from vedette_runtime.service import Service
from vedette_runtime.settings import Settings
from vedette_runtime.web.guards import requires
from vedette_runtime.web.openapi import document
from vedette_schema.wire import Wire


class Leaf(Wire, tag="leaf"):
    weight: Annotated[int, Meta(ge=1, le=9)] = 3


class Branch(Wire, tag="branch"):
    children: "list[Leaf | Branch]"
    counts: dict[Literal["a", "b"], int]
    anything: Any
    note: str | UnsetType | None = UNSET


def test_the_committed_pages_are_up_to_date():
    stale = [
        file.name
        for file, text in reference.pages().items()
        if not file.exists() or file.read_text(encoding="utf-8") != text
    ]
    assert not stale, "run `make docs`"


def test_every_link_within_a_page_has_its_heading():
    for text in reference.pages().values():
        headings = {name.lower().replace(" ", "-") for name in re.findall(r"(?m)^#+ (.*)", text)}
        assert set(re.findall(r"\]\(#(.*?)\)", text)) <= headings


def test_unions_maps_unset_fields_and_raw_answers_are_described():
    @post("/trees", guards=[requires("agent", "viewer")], status_code=200, media_type="text/csv")
    async def plant(data: JSONBody[Branch]) -> bytes:
        """Plant a tree."""

    router = Router("/", tags=["Trees"], opt={"rate": "write"}, route_handlers=[plant])
    service = Service("intel", "Trees.", Settings, [router], lambda *_: None)
    page = reference.ApiPage(document(unstarted_app(service))).render()

    assert "Who: `agent` or `viewer`." in page
    assert "Answer 200: raw `text/csv`" in page
    assert "list of ([Leaf](#type-leaf) or [Branch](#type-branch))" in page
    assert "| `counts` | map from " in page
    assert "| `anything` | any |" in page
    assert "| `note`? | string or null |" in page
    assert "| `weight`? | integer (1 to 9) | Default `3`. |" in page
    assert page.count("### Type Branch") == 1
