"""How a route is declared: its path, who may call it, and its rate class.

A handler is a plain function. Its parameters are filled by name (`call`, `body`, `query` and the
path's parameters) or else by type, from the parts that the service provides.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partialmethod
from typing import Any, Literal, TypedDict, TypeVar, Unpack, get_type_hints

import msgspec

from vedette_runtime.errors import ApiError
from vedette_runtime.limits.gate import Rate
from vedette_runtime.web.replies import Reply, refusal
from vedette_schema.access import ROLES, Role, includes

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
# "session" is any signed-in user, and no key.
Allow = Role | tuple[Role, ...] | Literal["anyone", "session"]
Handler = Callable[..., Awaitable[Any]]
H = TypeVar("H", bound=Handler)


class Options(TypedDict, total=False):
    status: int
    community: bool
    feed: bool
    idempotent: bool
    own_check: bool
    queued: bool
    consumes: str
    produces: str
    answers: type
    key_header: str
    refuse: Callable[[ApiError], Reply]


@dataclass(frozen=True)
class Route:
    method: Method
    path: str
    handler: Handler
    topic: str
    allow: Allow
    rate: Rate
    status: int = 200
    community: bool = False  # open to anyone while the community tier is on
    feed: bool = False  # also takes a key as a Basic password or as ?key=
    idempotent: bool = False  # its handler uses Call.once
    own_check: bool = False  # its handler checks the credential itself
    queued: bool | None = None  # whether it waits in the queries' queue; lists and feeds do
    consumes: str | None = None  # the media type of a body that the handler reads itself
    produces: str | None = None  # the media type of an answer that is not the envelope
    answers: type | None = None  # what `data` holds, where the handler builds the reply itself
    # For a foreign protocol: a header that carries the key, and its own form of errors.
    key_header: str | None = None
    refuse: Callable[[ApiError], Reply] = refusal

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def parameters(self) -> list[str]:
        """The names in the path. `{name:path}` takes all the rest, slashes included."""
        return re.findall(r"\{(\w+)", self.path)

    @cached_property
    def query_names(self) -> frozenset[str] | None:
        """All that a query may name. None for probes and foreign protocols, which send more."""
        if self.refuse is not refusal or self.path in ("/health", "/ready"):
            return None
        fields = msgspec.structs.fields(self.hints["query"]) if "query" in self.hints else ()
        return frozenset([field.encode_name for field in fields] + (["key"] if self.feed else []))

    @cached_property
    def template(self) -> str:
        return self.path.replace(":path}", "}")

    @cached_property
    def resource(self) -> str:
        """What the audit log calls it."""
        return self.template.removeprefix("/api/")

    @cached_property
    def roles(self) -> frozenset[Role]:
        if self.allow == "anyone" or self.allow == "session":
            return frozenset(ROLES)
        needed = self.allow if isinstance(self.allow, tuple) else (self.allow,)
        return frozenset(held for held in ROLES if any(includes(held, role) for role in needed))


class Routes(list[Route]):
    def __init__(self, topic: str) -> None:
        self.topic = topic

    def add(
        self, method: Method, path: str, *, allow: Allow, rate: Rate, **options: Unpack[Options]
    ) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.append(Route(method, path, handler, self.topic, allow, rate, **options))
            return handler

        return register

    get = partialmethod(add, "GET")
    post = partialmethod(add, "POST")
    put = partialmethod(add, "PUT")
    patch = partialmethod(add, "PATCH")
    delete = partialmethod(add, "DELETE")
