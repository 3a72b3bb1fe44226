"""Which failures are worth another attempt, and how long to wait before it."""

import ssl
from collections.abc import Callable

import httpx
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    wait_exponential,
    wait_random_exponential,
)

from vedette_client.errors import ApiError

# Doubles from 0.25 s up to 30 s. Half of it is random, so that agents do not all return at once.
BACKOFF = wait_exponential(0.125, max=15) + wait_random_exponential(0.125, max=15)
# Rate limits count by the minute. A longer wait is a daily quota, which the caller should hear of.
MAX_RETRY_AFTER = 120
OnFailure = Callable[[ApiError], object]


def until_success(
    on_failure: OnFailure, when: Callable[[ApiError], bool] = lambda _: True
) -> Retrying:
    """Retry without limit after each `ApiError` that `when` accepts, and tell `on_failure`."""

    def should_retry(error: BaseException) -> bool:
        if isinstance(error, ApiError) and when(error):
            on_failure(error)
            return True
        return False

    return Retrying(retry=retry_if_exception(should_retry), wait=BACKOFF)


def is_transient(error: ApiError) -> bool:
    """Whether a failure may end by itself. No status means that there was no answer."""
    return error.status is None or error.status >= 500 or error.status == 429


def may_resend(failure: BaseException, *, repeatable: bool) -> bool:
    """A request that is not `repeatable` is sent again only when it certainly had no effect."""
    if isinstance(failure, httpx.HTTPStatusError):
        response = failure.response
        may_pass = response.status_code == 429 or (repeatable and response.is_server_error)
        return may_pass and _asked_wait(failure) <= MAX_RETRY_AFTER
    unsent = isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
    lost = repeatable and isinstance(failure, httpx.RequestError)
    return (unsent or lost) and not _untrusted(failure)


def wait_to_resend(state: RetryCallState) -> float:
    """The backoff, on top of what the server asked for in `Retry-After`."""
    return _asked_wait(state.outcome.exception() if state.outcome else None) + BACKOFF(state)


def _asked_wait(failure: BaseException | None) -> float:
    if not isinstance(failure, httpx.HTTPStatusError):
        return 0
    header = failure.response.headers.get("Retry-After", "")
    return float(header) if header.isdecimal() else 0


def _untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
