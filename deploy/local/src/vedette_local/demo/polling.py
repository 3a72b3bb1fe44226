"""Waiting for what the services do in the background."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 30
POLL_SECONDS = 0.25


class Stalled(Exception):
    """Something that should have happened by now has not."""


def wait_for(what: str, attempt: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := attempt()):
        if time.monotonic() > deadline:
            raise Stalled(f"gave up waiting for {what} after {PATIENCE_SECONDS} seconds")
        time.sleep(POLL_SECONDS)
    return found
