import os

import msgspec
import pytest

from vedette_client.import_names import import_name
from vedette_schema.wire import Name


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return str(path)


def test_a_file_has_one_name_however_it_is_reached(tmp_path, monkeypatch):
    name = import_name(made(tmp_path / "a/iocs.csv"))
    monkeypatch.chdir(tmp_path / "a")

    assert import_name("iocs.csv") == import_name("../a/iocs.csv") == name
    assert import_name(made(tmp_path / "b/iocs.csv")) != name


def test_a_stream_has_a_new_name_each_time(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "redirected").open("w") as file:
        for path in ("-", "/dev/stdin", f"/dev/fd/{file.fileno()}", str(tmp_path / "pipe")):
            assert import_name(path) != import_name(path)


@pytest.mark.parametrize("folders", [("a/" + "x" * 250, "b/" + "x" * 250), ("\n", "\udcff")])
def test_paths_that_intel_would_refuse_get_names_that_stay_apart(tmp_path, folders):
    one, other = (import_name(made(tmp_path / folder / "iocs.csv")) for folder in folders)

    assert one != other
    assert all(msgspec.convert(name, Name).endswith("/iocs.csv") for name in (one, other))
