"""Waiting for something that gives no signal when it happens."""

from collections.abc import Callable
from operator import not_
from typing import TypeVar

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

T = TypeVar("T")


def poll(check: Callable[[], T], *, timeout: float, interval: float = 0.05) -> T | None:
    """The first true result of `check`, or None if there is none within `timeout` seconds."""
    return Retrying(
        retry=retry_if_result(not_),
        wait=wait_fixed(interval),
        stop=stop_after_delay(timeout),
        retry_error_callback=lambda _: None,
    )(check)
