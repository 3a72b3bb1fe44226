import shutil
import stat
from zipfile import ZipFile

import pytest

from tests.support import sources
from tests.support.api import Api, soon
from tests.support.samples import enrol, submit, threat
from tests.support.stack import new_stack, running_stack

pytestmark = pytest.mark.slow


def report(stack, value):
    with stack.client("intel") as client:
        submit(Api(client, stack.token), threat(value))


def assert_lists(stack, agent, expected):
    """On intel, and for an agent that enrolled before the backup."""
    with stack.client("intel") as intel, stack.client("fleet") as fleet:
        assert sorted(Api(intel, stack.token).blocklist()) == expected
        own = Api(fleet, agent.agentKey)
        soon(lambda: own.get("/api/feeds/agent-update")["iocs"]["ipBlocklist"] == expected)


def test_a_backup_restores_over_later_data_and_into_a_new_folder(tmp_path):
    live, cold, cut = (tmp_path / name for name in ("live.zip", "cold.zip", "cut.zip"))
    with running_stack(tmp_path, "--tls") as first:
        here = ("--dir", first.dir)
        with first.client("fleet") as fleet:
            agent = enrol(Api(fleet, first.token))
        with first.client("intel") as intel, sources.serving("# empty") as source:
            sources.follow(Api(intel, first.token), source.url)
        report(first, "203.0.113.1")
        assert first.vedette("backup", live, *here).returncode == 0
        assert stat.S_IMODE(live.stat().st_mode) == 0o600
        report(first, "203.0.113.2")
        assert "is in use" in first.vedette("restore", live, *here, "--replace").stderr
        first.stop()

        assert "Pass --replace" in first.vedette("restore", live, *here).stderr
        whole = live.read_bytes()
        cut.write_bytes(whole[:9000] + b"spoilt" + whole[9006:])
        assert "is damaged" in first.vedette("restore", cut, *here, "--replace").stderr
        assert first.vedette("backup", cold, *here).returncode == 0

        assert first.vedette("restore", live, *here, "--replace").returncode == 0
        first.start()
        report(first, "203.0.113.3")
        assert_lists(first, agent, ["203.0.113.1", "203.0.113.3"])

    authority = (first.dir / "tls/ca.pem").read_bytes()
    shutil.rmtree(first.dir)
    with new_stack(tmp_path, "--tls") as second:
        with ZipFile(cold) as good, ZipFile(cut, "w") as short:
            short.writestr("backup.json", good.read("backup.json"))
            short.writestr("database.dump", good.read("database.dump")[:-2000])
        assert "pg_restore failed" in second.vedette("restore", cut, *here).stderr
        assert second.vedette("restore", cold, *here).returncode == 0
        second.start()
        assert second.token == first.token
        assert second.env["VEDETTE_ADMIN_PASSWORD"] == first.env["VEDETTE_ADMIN_PASSWORD"]
        assert (second.dir / "tls/ca.pem").read_bytes() == authority
        with second.client("intel") as intel:
            assert Api(intel, second.token).get(sources.PATH)[0]["url"] == source.url
        assert_lists(second, agent, ["203.0.113.1", "203.0.113.2"])


def test_a_folder_without_data_is_not_backed_up(tmp_path):
    with new_stack(tmp_path) as stack:
        refused = stack.vedette("backup", tmp_path / "none.zip", "--dir", stack.dir)
    assert "holds no Vedette" in refused.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_backup_replaces_no_other_kind_of_file(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("precious")
    with ZipFile(other := tmp_path / "other.zip", "w") as archive:
        archive.write(notes)
    with ZipFile(earlier := tmp_path / "earlier.zip", "w") as archive:
        archive.writestr("backup.json", "{}")
    with new_stack(tmp_path) as stack:
        for file, refused in ((notes, True), (other, True), (earlier, False)):
            said = stack.vedette("backup", file, "--dir", stack.dir).stderr
            assert ("not an earlier backup" in said) == refused
    assert notes.read_text() == "precious"
