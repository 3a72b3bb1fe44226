import pytest

from vedette_local.errors import LocalError
from vedette_local.programs import Program, locate

WIDGET = Program(
    name="widget",
    override="VEDETTE_WIDGET",
    usual_folders=(),
    oldest=(2, 9),
    cache_name="widget",
    offers=(),
    advice="apt install widget",
)


@pytest.fixture(autouse=True)
def two_folders_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/second")
    monkeypatch.setenv("VEDETTE_CACHE_DIR", str(tmp_path / "cache"))


def install(folder, version):
    folder.mkdir(parents=True)
    program = folder / "widget"
    program.write_text(f"#!/bin/sh\necho widget v{version}\n")
    program.chmod(0o755)
    return program


def test_a_version_that_is_too_old_is_passed_over(tmp_path):
    install(tmp_path / "first", "2.8.4")
    newer = install(tmp_path / "second", "2.10.0")
    assert locate([WIDGET], tmp_path) == [newer]


def test_the_override_wins(tmp_path, monkeypatch):
    install(tmp_path / "first", "3.0")
    chosen = install(tmp_path / "elsewhere", "2.9")
    monkeypatch.setenv("VEDETTE_WIDGET", str(chosen))
    assert locate([WIDGET], tmp_path) == [chosen]


def test_an_unfinished_fetch_is_not_used_and_a_failed_one_says_how_to_install(tmp_path):
    install(tmp_path / "cache" / "widget" / "bin", "3.0")
    with pytest.raises(LocalError, match=r"apt install widget.*VEDETTE_WIDGET"):
        locate([WIDGET], tmp_path)


def test_in_an_airgap_a_missing_program_is_not_fetched(monkeypatch, tmp_path):
    monkeypatch.setenv("VEDETTE_AIRGAP", "1")
    monkeypatch.setenv("VEDETTE_CACHE_DIR", str(tmp_path))
    with pytest.raises(LocalError, match=r"nothing is fetched.*Install widget"):
        locate([WIDGET], tmp_path, force_fetch=True)
    assert list(tmp_path.iterdir()) == []
