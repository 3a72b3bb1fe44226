"""An unreliable network in front of a real service."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import httpx


@contextmanager
def relay(url, *, break_at):
    """Another address for `url`. It breaks the first connection whose answer holds `break_at`."""
    target = httpx.URL(url)
    broken = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            with socket.create_connection((target.host, target.port)) as service, suppress(OSError):
                while True:
                    source = select.select([client, service], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    if source is service and break_at in data and not broken.is_set():
                        broken.set()
                        return
                    (service if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
    assert broken.is_set()
