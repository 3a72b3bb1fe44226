"""Waiting for what the services do in the background."""

from collections.abc import Callable
from typing import TypeVar

from vedette_local.polling import poll

T = TypeVar("T")
PATIENCE_SECONDS = 30
POLL_SECONDS = 0.25


class Stalled(Exception):
    """Something that should have happened by now has not."""


def wait_for(what: str, attempt: Callable[[], T | None]) -> T:
    if found := poll(attempt, timeout=PATIENCE_SECONDS, interval=POLL_SECONDS):
        return found
    raise Stalled(f"gave up waiting for {what} after {PATIENCE_SECONDS} seconds")
