import sys
import threading

from vedette_runtime.concurrency.threads import Threads


def test_turns_at_the_gil_are_short_until_the_last_thread_is_done():
    may_end = threading.Event()
    with Threads() as threads:
        threads.submit(may_end.wait, 60)
        assert threads.submit(lambda: 1 / 0).exception()
        assert sys.getswitchinterval() < 0.001
        may_end.set()
    assert sys.getswitchinterval() > 0.001
