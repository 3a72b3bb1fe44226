import signal
import socket
import subprocess

import pytest

from tests.support.stack import VEDETTE


@pytest.mark.parametrize("content", ["192.0.2.1\n", '["192.0.2.1"]'], ids=["list", "json"])
def test_ctrl_c_ends_an_import_without_waiting_for_its_answer(tmp_path, content):
    (tmp_path / "list").write_text(content)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with (
            subprocess.Popen(
                [VEDETTE, "import", tmp_path / "list"],
                env={
                    "VEDETTE_DIR": str(tmp_path),
                    "VEDETTE_INTEL_URL": url,
                    "VEDETTE_TOKEN": "key_a",
                },
                stderr=subprocess.PIPE,
                text=True,
                # A shell's background jobs ignore the signal, and their children inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as command,
            silent.accept()[0] as request,
        ):
            assert request.recv(4096).startswith(b"POST /api/import")
            command.send_signal(signal.SIGINT)
            _, said = command.communicate(timeout=30)

    assert command.returncode == -signal.SIGINT
    assert "list: interrupted. Part of it may be stored." in said
    assert "vedette imports undo" in said
