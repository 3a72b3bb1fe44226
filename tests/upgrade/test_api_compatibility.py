import json
from typing import Annotated, Literal

import pytest
from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec import Meta, defstruct

from docs.generate.apps import unstarted_app
from docs.generate.compatibility import Comparison, documents
from vedette_runtime.service import Service
from vedette_runtime.settings import Settings
from vedette_runtime.web.guards import requires
from vedette_runtime.web.openapi import document
from vedette_runtime.web.requests import provide_query
from vedette_schema.wire import Success

SMALL = Annotated[int, Meta(le=9)]


def test_the_committed_documents_are_up_to_date_and_nothing_breaks_them():
    for file, present in documents().items():
        committed = json.loads(file.read_text())
        assert list(Comparison(committed, present).breaks()) == []
        assert committed == present, "run `make docs`"


def api(path="/a", allow="viewer", status=200, body=(), query=(), answer=()):
    kind = defstruct("Query", query)

    @post(
        path,
        guards=[requires(allow)],
        opt={"rate": "write"},
        status_code=status,
        dependencies={"params": provide_query(kind)},
    )
    async def handler(
        data: JSONBody[defstruct("Body", body)], params: NamedDependency[kind]
    ) -> Success[list[defstruct("Answer", answer)]]: ...

    router = Router("/", route_handlers=[handler])
    return document(unstarted_app(Service("intel", "", Settings, [router], lambda *_: None)))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ({}, {"path": "/b"}, "is gone"),
        ({}, {"status": 201}, "no longer answers 200"),
        ({}, {"allow": "admin"}, "no longer admits analyst, viewer"),
        ({"allow": "anyone"}, {"allow": "feed"}, "no longer takes a kind of credential"),
        ({}, {"body": [("n", int)]}, "body.n is now required"),
        ({}, {"query": [("n", int)]}, "query.n is now required"),
        ({"query": [("n", int, 1)]}, {}, "query.n is gone"),
        ({"query": [("n", int, 1)]}, {"query": [("n", int, 2)]}, "another default"),
        ({"body": [("n", int)]}, {"body": [("n", SMALL)]}, "stricter maximum"),
        ({"body": [("n", float)]}, {"body": [("n", int)]}, "another type"),
        ({"body": [("n", Literal["a", "b"])]}, {"body": [("n", Literal["a"])]}, "has lost b"),
        ({"body": [("n", str)]}, {"body": [("n", Literal["a"])]}, "list of values"),
        ({"answer": [("n", Literal["a"])]}, {"answer": [("n", Literal["b"])]}, "has lost a"),
        ({"answer": [("n", int)]}, {}, "answer.data[].n is gone"),
        ({"answer": [("n", int)]}, {"answer": [("n", int | None)]}, "another type"),
        ({"answer": [("n", list[int])]}, {"answer": [("n", list[str])]}, "n[] has another type"),
    ],
)
def test_a_breaking_change_is_named(old, new, fault):
    assert fault in "\n".join(Comparison(api(**old), api(**new)).breaks())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"allow": "feed"}),
        ({}, {"body": [("n", int, 0)], "query": [("m", int, 0)], "answer": [("n", int)]}),
        ({"body": [("n", SMALL)]}, {"body": [("n", float | None)]}),
        ({"answer": [("n", int | None)]}, {"answer": [("n", int)]}),
    ],
)
def test_an_addition_is_no_break(old, new):
    assert list(Comparison(api(**old), api(**new)).breaks()) == []


def test_moving_a_credential_is_a_break():
    moved = api()
    moved["components"]["securitySchemes"]["key"]["name"] = "token"
    assert list(Comparison(api(), moved).breaks()) == ["the credential key travels differently"]
