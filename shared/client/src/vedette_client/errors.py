"""The one error that the client raises."""

from typing import Self

import httpx
import msgspec

from vedette_schema import wire


class ApiError(Exception):
    """A request failed.

    `code` is the service's, or one of the client's own: `not_configured` and `unreachable`, which
    have no `status`, and `unexpected_answer`.
    """

    def __init__(self, status: int | None, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status = status
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    @classmethod
    def refusal(cls, response: httpx.Response) -> Self:
        try:
            failure = wire.decode(response.content, wire.Failure)
        except msgspec.DecodeError:
            return cls.unexpected(response, f"{response.status_code} {response.reason_phrase}")
        return cls(response.status_code, failure.code, failure.error)

    @classmethod
    def unexpected(cls, response: httpx.Response, detail: str) -> Self:
        message = f"{_origin(response.url)} did not answer as Vedette does: {detail}"
        return cls(response.status_code, "unexpected_answer", message)

    @classmethod
    def unreachable(cls, error: httpx.RequestError) -> Self:
        cause = str(error) or type(error).__name__
        return cls(None, "unreachable", f"cannot reach {_origin(error.request.url)}: {cause}")

    @classmethod
    def not_configured(cls, message: str) -> Self:
        return cls(None, "not_configured", message)


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
