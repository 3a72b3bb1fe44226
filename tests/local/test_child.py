import sys

import pytest

from tests.support.api import soon
from tests.support.backends import descendants, live_processes
from vedette_local import child as child_module
from vedette_local import supervision
from vedette_local.child import Child, stop_leftovers
from vedette_local.errors import LocalError
from vedette_local.watchdogs import Watchdog


def shell(script, logs):
    return Child("shell", ["sh", "-c", script], logs)


def test_run_feeds_the_input_and_returns_the_output(tmp_path):
    assert shell("cat; echo noise >&2", tmp_path).run("text") == "text"


def test_a_failure_shows_only_the_latest_run_of_the_log(tmp_path):
    shell("echo earlier >&2", tmp_path).run()
    with pytest.raises(LocalError, match=r"status 3\. Its log is \S+\n  cause$"):
        shell("echo cause >&2; exit 3", tmp_path).run()


def test_a_stop_ends_the_workers_of_a_dead_master(tmp_path):
    master = shell("sleep 600 & echo $!", tmp_path)
    master.start()
    master.finish()
    worker = int(master.output())
    assert worker in live_processes()
    master.stop()
    soon(lambda: worker not in live_processes())


def test_a_child_that_ignores_the_signal_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(child_module, "STOP_SECONDS", 0.1)
    stubborn = shell("trap '' TERM; sleep 600 & echo ready; wait", tmp_path)
    stubborn.start()
    stubborn.wait_until(lambda: "ready" in stubborn.output())
    family = {stubborn.pid, *descendants(stubborn.pid)}
    stubborn.stop()
    soon(lambda: not family & live_processes().keys())


def test_a_recorded_id_that_now_belongs_to_another_process_is_left_alone(tmp_path):
    bystander = Child(
        "bystander", [sys.executable, "-c", "import signal; signal.pause()"], tmp_path
    )
    bystander.start()
    earlier = tmp_path / "earlier"
    earlier.mkdir()
    (earlier / "intel.log").touch()
    (earlier / "intel.pid").write_text(f"{bystander.pid}\nSIGKILL\n")
    stop_leftovers(earlier)
    assert bystander.running
    assert not (earlier / "intel.pid").exists()
    bystander.stop()


def test_supervision_gives_up_on_a_child_that_keeps_dying(tmp_path, monkeypatch):
    monkeypatch.setattr(supervision, "POLL_SECONDS", 0.01)
    failing, said = shell("echo cause; exit 1", tmp_path), []
    failing.start()
    with pytest.raises(LocalError, match=r"(?s)keeps dying.*cause"):
        supervision.supervise([Watchdog(failing, lambda: None)], said.append)
    failing.stop()
    assert len(said) == supervision.DEATHS_ALLOWED
