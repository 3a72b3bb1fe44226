"""The agent's threads, and the loop that outlives them."""

import logging
import queue
import signal
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from vedette_agent.pace import Pace

TICK_SECONDS = 0.25
_BUSY_SECONDS = 0.1

log = logging.getLogger(__name__)
# A job's exception, or None to ask for a tick now.
Wakes = queue.SimpleQueue[Exception | None]


def run(jobs: Iterable[Callable[[], None]], tick: Callable[[], None], wakes: Wakes) -> None:
    """Run each job in a thread and call `tick` here, until a signal or a job's exception.

    The threads are simply abandoned then, because all their state is on disk.
    """

    def guarded(job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            wakes.put(error)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, lambda *_: log.info("SIGHUP changes nothing: restart instead"))
    for job in jobs:
        threading.Thread(target=guarded, args=(job,), daemon=True).start()
    pace = Pace(_BUSY_SECONDS, burst=5)
    # This thread never waits for the network, so blocks begin and end while fleet is down.
    with suppress(KeyboardInterrupt):
        while True:
            was_woken = _wait(wakes)
            tick()
            if was_woken:  # so that a flood of changes is applied in batches
                pace.wait()


def _wait(wakes: Wakes) -> bool:
    """Until the next tick is due. Returns whether it was asked for."""
    was_woken = False
    with suppress(queue.Empty):
        while (error := wakes.get(timeout=0 if was_woken else TICK_SECONDS)) is None:
            was_woken = True
        raise error
    return was_woken
