"""Quarantining files, and restoring them."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from tests.agent.responding import of_file, rule
from vedette_agent.responses import packages, processes, quarantine
from vedette_agent.responses.errors import Refused

CONTENT = b"harmless, but listed\n"
AT_ONCE, IF_APPROVED = rule("quarantine_file"), rule("quarantine_file", requireApproval=True)
DPKG = packages.DPKG


@pytest.fixture(autouse=True)
def dpkg(tmp_path, monkeypatch):
    """The database of a host with no packages."""
    monkeypatch.setattr(packages, "DPKG", tmp_path / "dpkg")
    (packages.DPKG / "info").mkdir(parents=True)
    (packages.DPKG / "status").touch()
    return packages.DPKG


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "uploads" / "a file"
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    return path


def facts(path):
    found = path.lstat()
    return path.read_bytes(), found.st_mode, found.st_uid, found.st_gid, found.st_mtime_ns


def copies(guard):
    return list(guard.folder.glob("responses/*.quarantined"))


@pytest.mark.parametrize("name", [b"a file", b"\xff\x1b[2J\n"])
def test_a_file_is_taken_once_approved_and_comes_back_from_fleet_as_it_was(guard, file, name):
    file = file.rename(file.with_name(os.fsdecode(name)))
    if not os.geteuid():
        os.chown(file, 4242, 4243)
    file.chmod(0o4751)
    before = facts(file)
    guard.start(IF_APPROVED)
    guard.see(of_file(file))
    assert file.exists()
    guard.start()
    guard.decide()
    (copy,) = copies(guard)
    assert (list(file.parent.iterdir()), copy.stat().st_mode & 0o7777) == ([], 0o600)
    assert guard.undo().output.rstrip("\n").isprintable()

    guard.start()
    guard.order("undo")
    assert (facts(file), list(file.parent.iterdir()), copies(guard)) == (before, [file], [])
    guard.see(of_file(file))
    assert (guard.outcomes(), len(guard.approvals())) == (
        [("undone", "It was undone from fleet.")],
        1,
    )


def test_a_file_is_restored_on_the_host_with_no_fleet_or_agent_and_is_then_left(guard, file):
    guard.start(AT_ONCE)
    guard.see(of_file(file))
    assert guard.undo().output == f"{guard.actions()[0]['localId']}  quarantine of {file}\n"
    assert guard.undo(file).output == f"Restored {file}.\n"
    assert "is not in force" in guard.undo(file).output
    guard.start()
    guard.see(of_file(file))
    assert guard.outcomes() == [("undone", "It was undone on the host.")]
    assert file.read_bytes() == CONTENT


def test_a_file_that_comes_again_is_taken_again_even_if_its_copy_was_deleted(guard, file):
    guard.start(AT_ONCE)
    guard.see(of_file(file))
    copies(guard)[0].unlink()
    guard.see()
    for _ in range(2):
        file.write_bytes(CONTENT)
        guard.see(of_file(file))
        assert not file.exists()
    assert [status for status, _ in guard.outcomes()] == ["active", "active", "done"]


def change_content(file, twin):
    file.write_bytes(CONTENT + b"more")


def link_file(file, twin):
    file.unlink()
    file.symlink_to(twin)


def link_folder(file, twin):
    shutil.rmtree(file.parent)
    file.parent.symlink_to(twin.parent)


def make_pipe(file, twin):
    file.unlink()
    os.mkfifo(file)


@pytest.mark.parametrize(
    ("swap", "reason"),
    [
        (change_content, "The file has changed since it was seen."),
        (link_file, "A link or a special file has taken the file's place."),
        (make_pipe, "A link or a special file has taken the file's place."),
        (link_folder, "A folder in the file's path has been replaced by a link or a file."),
    ],
)
def test_what_was_swapped_in_while_approval_waited_is_left(guard, file, tmp_path, swap, reason):
    twin = shutil.copytree(file.parent, tmp_path / "elsewhere") / file.name
    guard.start(IF_APPROVED)
    guard.see(of_file(file))
    swap(file, twin)
    guard.decide()
    assert guard.outcomes() == [("refused", reason)]
    assert (file.exists(), twin.read_bytes(), copies(guard)) == (True, CONTENT, [])


def test_a_file_swapped_in_during_the_copy_is_left(guard, file, monkeypatch):
    keep = quarantine._keep

    def keep_and_swap(*arguments):
        keep(*arguments)
        file.write_bytes(b"innocent")

    monkeypatch.setattr(quarantine, "_keep", keep_and_swap)
    guard.start(AT_ONCE)
    guard.see(of_file(file))
    assert guard.outcomes() == [("refused", "The file has changed since it was seen.")]
    assert ([each.read_bytes() for each in file.parent.iterdir()], copies(guard)) == (
        [b"innocent"],
        [],
    )


@pytest.mark.parametrize(("step", "status"), [("_keep", "failed"), ("_remove", "active")])
def test_a_crash_part_way_loses_no_file_and_is_reported(guard, file, monkeypatch, step, status):
    def crash(*_):
        raise SystemExit

    guard.start(AT_ONCE)
    with monkeypatch.context() as patch:
        patch.setattr(quarantine, step, crash)
        with pytest.raises(SystemExit):
            guard.see(of_file(file))
    guard.start()
    guard.see()
    assert [each["status"] for each in guard.actions()] == [status]
    (only,) = [*file.parent.iterdir(), *copies(guard)]
    assert (only.read_bytes(), only == file) == (CONTENT, status == "failed")


def test_restoring_overwrites_nothing_and_follows_no_link(guard, file, tmp_path):
    guard.start(AT_ONCE)
    guard.see(of_file(file))
    file.write_bytes(b"newer")
    guard.order("undo")
    reason = "Could not undo it: Another file is at that path. Move it away first."
    assert (guard.outcomes(), file.read_bytes()) == ([("active", reason)], b"newer")

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    link_folder(file, elsewhere / file.name)
    assert "is now a link" in guard.undo(file).output
    assert list(elsewhere.iterdir()) == []
    file.parent.unlink()
    file.parent.mkdir()
    guard.order("undo")
    assert file.read_bytes() == CONTENT


def test_the_agents_own_files_are_never_taken(guard):
    guard.start(AT_ONCE)
    own = guard.folder / "protection.json"
    guard.see(of_file(own))
    assert guard.outcomes() == [
        ("refused", "sshd and the agent's own files are never quarantined.")
    ]
    assert own.exists()


def test_sshd_is_not_taken_even_if_it_is_no_packages(guard, file, monkeypatch):
    if os.geteuid():
        pytest.skip("sshd belongs to root")
    monkeypatch.setattr(processes, "_SYSTEM_FOLDERS", (str(file.parent),))
    sshd = file.rename(file.with_name("sshd"))
    guard.start(AT_ONCE)
    guard.see(of_file(sshd))
    assert ([each["status"] for each in guard.actions()], sshd.exists()) == (["refused"], True)


@pytest.mark.parametrize("kind", ["file", "setting", "diverted"])
def test_a_packages_file_is_taken_only_once_it_is_altered(guard, file, dpkg, kind):
    md5 = hashlib.md5(CONTENT, usedforsecurity=False).hexdigest()
    listed = f"{file}.original" if kind == "diverted" else str(file)
    if kind == "setting":
        (dpkg / "status").write_text(f"Package: a\nConffiles:\n {listed} {md5}\n")
    else:
        (dpkg / "info/a.md5sums").write_text(f"{md5}  {listed[1:]}\n")
        (dpkg / "diversions").write_text(f"{file}.original\n{file}\nb\n")
    guard.start(IF_APPROVED)
    guard.see(of_file(file))
    assert guard.outcomes() == [("refused", "The file is as its package installed it.")]
    assert guard.approvals() == []
    file.write_bytes(b"altered")
    guard.see(of_file(file))
    guard.decide()
    assert not file.exists()


def test_the_real_database_of_dpkg_is_understood(monkeypatch):
    if not DPKG.exists():
        pytest.skip("dpkg is not installed")
    monkeypatch.setattr(packages, "DPKG", DPKG)
    path = Path("/bin/ls").resolve()
    with pytest.raises(Refused, match="as its package installed it"):
        packages.check(str(path), lambda name: hashlib.new(name, path.read_bytes()).hexdigest())


@pytest.mark.parametrize(
    ("rpm", "reason"),
    [
        ('echo "{digest} $5"', "The file is as its package installed it."),
        ('echo "{other} $5"', ""),
        ('echo "file $5 is not owned by any package"; exit 1', ""),
        (
            "echo error >&2; exit 1",
            "The file may be a package's, and neither dpkg nor rpm can tell.",
        ),
    ],
)
def test_without_dpkg_a_system_file_is_taken_only_on_the_word_of_rpm(
    guard, file, dpkg, monkeypatch, rpm, reason
):
    (dpkg / "status").unlink()
    script = rpm.format(digest=hashlib.sha256(CONTENT).hexdigest(), other="0" * 64)
    (dpkg / "rpm").write_text(f"#!/bin/sh\n{script}\n")
    (dpkg / "rpm").chmod(0o755)
    monkeypatch.setenv("PATH", str(dpkg))
    monkeypatch.setattr(packages, "SYSTEM_FOLDERS", (str(file.parent),))
    guard.start(AT_ONCE)
    guard.see(of_file(file))
    assert guard.outcomes() == [("refused" if reason else "active", reason)]
    assert file.exists() == bool(reason)
