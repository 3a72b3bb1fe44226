"""The envelope, as Litestar sends it."""

from typing import Any, TypeVar

from litestar import Response

from vedette_runtime.db import page_size
from vedette_schema.wire import Collection, Success, encode

T = TypeVar("T")


def success(data: T) -> Success[T]:
    return Success(True, data)


class ApiResponse(Response[T]):
    """Encodes as the schema package does, and keeps a page of a list within its size."""

    def render(self, content: Any, *_: Any, **__: Any) -> Any:
        if isinstance(content, Success | Collection) and isinstance(content.data, list):
            content.data = page_size.encoded(content.data)
        return content if isinstance(content, bytes | str) else encode(content)
