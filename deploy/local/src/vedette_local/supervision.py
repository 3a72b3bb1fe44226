import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NoReturn

from vedette_local.child import Child
from vedette_local.errors import LocalError

DEATHS_ALLOWED = 5
WINDOW_SECONDS = 120
POLL_SECONDS = 0.25


def supervise(children: Sequence[Child], say: Callable[[str], None]) -> NoReturn:
    """Restart each child that dies, and give up on one that keeps dying."""
    deaths: defaultdict[str, list[float]] = defaultdict(list)
    while True:
        time.sleep(POLL_SECONDS)
        for child in children:
            if child.running:
                continue
            now = time.monotonic()
            recent = [then for then in deaths[child.name] if now - then < WINDOW_SECONDS]
            if len(recent) >= DEATHS_ALLOWED:
                raise LocalError(f"{child.name} keeps dying. {child.obituary()}")
            deaths[child.name] = [*recent, now]
            say(f"{child.obituary()}\nRestarting {child.name}.")
            child.start()
