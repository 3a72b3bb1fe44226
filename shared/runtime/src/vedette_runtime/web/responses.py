"""The envelope of an answer."""

from typing import TypeVar

from vedette_schema.wire import Success

T = TypeVar("T")


def success(data: T) -> Success[T]:
    return Success(True, data)
