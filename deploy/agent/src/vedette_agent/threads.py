"""The agent's threads, and the loop that outlives them."""

import queue
import signal
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

TICK_SECONDS = 0.1


def run(jobs: Iterable[Callable[[], None]], tick: Callable[[], None]) -> None:
    """Until a signal, or a job's exception. All state is on disk, so no job needs winding up."""
    errors: queue.SimpleQueue[Exception] = queue.SimpleQueue()

    def guarded(job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            errors.put(error)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for job in jobs:
        threading.Thread(target=guarded, args=(job,), daemon=True).start()
    # Off the network's threads, so that blocks begin and end while fleet is away.
    with suppress(KeyboardInterrupt):
        while True:
            with suppress(queue.Empty):
                raise errors.get(timeout=TICK_SECONDS)
            tick()
