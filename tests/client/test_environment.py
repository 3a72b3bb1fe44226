import os
import shlex
from pathlib import Path

import pytest

from vedette_client.environment import Environment, default_dir, read_environment

SAVED = Environment(
    intel_url="https://127.0.0.1:4000",
    fleet_url="https://127.0.0.1:8443",
    account_url="https://127.0.0.1:3000",
    token="saved-token",
    ca_file="/srv/Ann's data #1/ca.pem",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    lines = []
    for name, value in vars(SAVED).items():
        monkeypatch.delenv(f"VEDETTE_{name.upper()}", raising=False)
        lines.append(f"export VEDETTE_{name.upper()}={shlex.quote(value)}\n")
    (tmp_path / "env").write_text("".join(lines))
    monkeypatch.setenv("VEDETTE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("user", "variables", "expected"),
    [
        (0, {"VEDETTE_DIR": "/srv/chosen"}, "/srv/chosen"),
        (0, {"XDG_DATA_HOME": "/data"}, "/var/lib/vedette"),
        (1000, {"XDG_DATA_HOME": "/data"}, "/data/vedette"),
        (1000, {"XDG_DATA_HOME": ""}, "/home/ann/.local/share/vedette"),
    ],
)
def test_the_default_folder_depends_on_the_user(monkeypatch, user, variables, expected):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    for name, value in ({"HOME": "/home/ann", "VEDETTE_DIR": ""} | variables).items():
        monkeypatch.setenv(name, value)

    assert default_dir() == Path(expected)


def test_with_no_variables_everything_comes_from_the_folder():
    assert read_environment() == SAVED


def test_a_token_in_the_environment_is_used_with_the_folders_addresses(monkeypatch):
    monkeypatch.setenv("VEDETTE_TOKEN", "mine")

    found = read_environment()

    assert (found.intel_url, found.token) == (SAVED.intel_url, "mine")


def test_the_folders_token_is_never_paired_with_another_address(monkeypatch):
    monkeypatch.setenv("VEDETTE_INTEL_URL", "https://intel.example")

    assert read_environment() == Environment(intel_url="https://intel.example")


def test_naming_the_folders_own_address_keeps_its_token(monkeypatch):
    monkeypatch.setenv("VEDETTE_INTEL_URL", SAVED.intel_url + "/")

    assert read_environment().token == SAVED.token


def test_a_stopped_vedette_gives_nothing(folder):
    (folder / "env").unlink()

    assert read_environment() == Environment()


def test_the_token_stays_out_of_tracebacks():
    assert SAVED.token not in repr(SAVED)
