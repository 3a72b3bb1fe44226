import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NoReturn

from vedette_local.errors import LocalError
from vedette_local.watchdogs import Watchdog

DEATHS_ALLOWED = 5
WINDOW_SECONDS = 120
POLL_SECONDS = 0.25
ROOM_BYTES = 32 * 1024 * 1024


def supervise(watchdogs: Sequence[Watchdog], say: Callable[[str], None]) -> NoReturn:
    """Restart each child that dies or hangs, and give up on one that keeps dying."""
    deaths: defaultdict[str, list[float]] = defaultdict(list)
    for watchdog in watchdogs:
        watchdog.start()
    while True:
        time.sleep(POLL_SECONDS)
        for watchdog in watchdogs:
            child = watchdog.child
            if not child.running:
                now = time.monotonic()
                recent = [then for then in deaths[child.name] if now - then < WINDOW_SECONDS]
                if len(recent) >= DEATHS_ALLOWED:
                    raise LocalError(f"{child.name} keeps dying. {child.describe_exit()}")
                deaths[child.name] = [*recent, now]
                say(f"{child.describe_exit()}\nRestarting {child.name}.")
                child.start()
            # On a full disk it could not start again, so it is left until there is room.
            elif (hang := watchdog.hang) and shutil.disk_usage(child.logs).free > ROOM_BYTES:
                say(f"{child.name} hangs: {hang}. Its log is {child.log}\nRestarting {child.name}.")
                watchdog.kill()
                child.start()
