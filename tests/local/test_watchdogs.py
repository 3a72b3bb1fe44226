import sys

import psutil
import pytest

from tests.support.api import soon
from tests.support.backends import reserved_ports
from vedette_local import watchdogs
from vedette_local.child import Child
from vedette_local.services import Service
from vedette_local.watchdogs import Watchdog

SILENT = "it does not answer"


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdogs, "CHECK_SECONDS", 0.02)
    children = []

    def start(code):
        program = f"import time; print('up', flush=True)\n{code}"
        children.append(child := Child("part", [sys.executable, "-c", program], tmp_path))
        child.start()
        soon(lambda: "up" in child.output())
        if "sleep" in code:
            soon(lambda: psutil.Process(child.pid).status() == psutil.STATUS_SLEEPING)
        return child

    yield start
    for child in children:
        child.stop()


def verdict_after(watchdog, checks):
    for _ in range(checks):
        watchdog.check()
    return watchdog.hang


def test_an_idle_child_hangs_once_it_has_missed_enough_answers_in_a_row(start):
    child, answers = start("time.sleep(600)"), [SILENT] * (watchdogs.IDLE_CHECKS - 1) + [None]
    watchdog = Watchdog(child, lambda: answers.pop(0) if answers else SILENT)
    assert verdict_after(watchdog, 2 * watchdogs.IDLE_CHECKS - 1) is None
    assert verdict_after(watchdog, 1) == SILENT
    watchdog.kill()
    child.start()
    assert watchdog.hang is None
    assert verdict_after(watchdog, 1) is None


def test_a_busy_child_is_given_far_longer(start):
    watchdog = Watchdog(start("while True: pass"), lambda: SILENT)
    assert verdict_after(watchdog, watchdogs.BUSY_CHECKS - 1) is None
    assert verdict_after(watchdog, 1) == SILENT


def test_a_service_that_has_not_opened_its_port_is_starting(tmp_path):
    with reserved_ports() as port:
        assert Service("intel", f"http://127.0.0.1:{port}", {}, tmp_path).symptom() is None
