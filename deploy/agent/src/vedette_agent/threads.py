"""The agent's threads, and the loop that outlives them."""

import logging
import queue
import signal
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

TICK_SECONDS = 0.1

log = logging.getLogger(__name__)


def run(jobs: Iterable[Callable[[], None]], tick: Callable[[], None]) -> None:
    """Run each job in a thread and call `tick` here, until a signal or a job's exception.

    The threads are simply abandoned then, because all their state is on disk.
    """
    errors: queue.SimpleQueue[Exception] = queue.SimpleQueue()

    def guarded(job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            errors.put(error)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, lambda *_: log.info("SIGHUP changes nothing: restart instead"))
    for job in jobs:
        threading.Thread(target=guarded, args=(job,), daemon=True).start()
    # This thread never waits for the network, so blocks begin and end while fleet is down.
    with suppress(KeyboardInterrupt):
        while True:
            with suppress(queue.Empty):
                raise errors.get(timeout=TICK_SECONDS)
            tick()
