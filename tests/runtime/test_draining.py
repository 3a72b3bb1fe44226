"""What SIGTERM does to connections that are just arriving."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.backends import eventually
from tests.support.serving import serving


def test_each_connection_is_answered_or_refused_and_none_is_cut_off(world, tmp_path):
    answers = []

    def call_until_refused(port):
        while True:
            try:
                connection = socket.create_connection(("127.0.0.1", port), 60)
            except ConnectionRefusedError:
                return
            with connection:
                time.sleep(0.03)  # so that most connections are open with nothing sent
                connection.sendall(b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n")
                answers.append(connection.recv(12))

    with ThreadPoolExecutor(8) as pool, serving(world, "account", tmp_path) as server:
        callers = [pool.submit(call_until_refused, server.port) for _ in range(8)]
        eventually(lambda: len(answers) > 16)
        server.master.terminate()
        for caller in callers:
            caller.result()
        assert server.master.wait(60) == 0
    assert set(answers) == {b"HTTP/1.1 200"}
