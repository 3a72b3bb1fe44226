"""A network link of the test's own, on loopback, that can lose what is sent over it."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from vedette_local.topology import LOOPBACK


class Link(socketserver.ThreadingTCPServer):
    """Leads from its `port` to `target`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target):
        super().__init__((LOOPBACK, 0), _Carrier)
        self.port, self.target = self.server_address[1], target
        self.whole = threading.Event()
        self.whole.set()
        # Changes what a client sends.
        self.alter = lambda data: data

    def cut(self):
        """As when a cable is pulled: nothing is refused or closed, and nothing arrives."""
        self.whole.clear()

    def mend(self):
        self.whole.set()


class _Carrier(socketserver.BaseRequestHandler):
    def handle(self):
        link, client = self.server, self.request
        link.whole.wait()
        with suppress(OSError), socket.create_connection(link.target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select([client, server], [], [])[0]:
                    link.whole.wait()
                    if not (data := source.recv(65536)):
                        return
                    if source is client:
                        server.sendall(link.alter(data))
                    else:
                        client.sendall(data)


@contextmanager
def link_to(host, port):
    with Link((host, port)) as link:
        threading.Thread(target=link.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield link
        finally:
            link.mend()
            link.shutdown()
