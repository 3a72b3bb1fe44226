"""Which failures are worth another attempt, and how long to wait before it."""

import random
import ssl

import httpx

FIRST_DELAY = 0.25
MAX_DELAY = 30.0
# Rate limits count by the minute. A longer wait is a daily quota, which the caller should hear of.
MAX_RETRY_AFTER = 120


def backoff(failures: int) -> float:
    """Doubles each time, with jitter so that a fleet does not come back in step."""
    return min(MAX_DELAY, FIRST_DELAY * 2.0 ** min(failures - 1, 16)) * random.uniform(0.5, 1)


def is_passing(status: int | None) -> bool:
    """Whether a failure may end by itself. No status means that there was no answer."""
    return status is None or status >= 500 or status == 429


def delay_after(
    failure: httpx.Response | httpx.RequestError, failures: int, *, repeatable: bool
) -> float | None:
    """Seconds until the next attempt, or None if there should be none.

    A request that is not `repeatable` is sent again only when it certainly had no effect.
    """
    if isinstance(failure, httpx.RequestError):
        unsent = isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
        return backoff(failures) if (unsent or repeatable) and not _untrusted(failure) else None
    if failure.status_code != 429 and not (repeatable and failure.is_server_error):
        return None
    header = failure.headers.get("Retry-After", "")
    asked = float(header) if header.isdecimal() else 0
    return asked + backoff(failures) if asked <= MAX_RETRY_AFTER else None


def _untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
