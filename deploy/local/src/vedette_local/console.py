"""Serves the console's files for `vedette up`. deploy/nginx does the same in production."""

import json
import re
import socket
import ssl
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

# The wheel has them beside this package, and the checkout in deploy/.
_INSTALLED = Path(__file__).parents[1] / "vedette_console"
FILES = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[3] / "console"
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self' {services}; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'"
)


class Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(
        self,
        host: str,
        port: int,
        services: dict[str, int],
        tls: list[str] | None,
        trust: dict[str, str] | None = None,
    ) -> None:
        """`tls` is the certificate's file and its key's. `trust` is served as trust.json."""
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Handler)
        self.services = services
        self.trust = trust
        self.names = {file.relative_to(FILES).as_posix() for file in FILES.rglob("*.*")}
        self.scheme = "https" if tls else "http"
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(tls[0], tls[1])
            # The TLS handshake runs in the request's thread, so a silent client blocks no other.
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def policy(self, host_header: str) -> str:
        # A Content-Security-Policy cannot name an IPv6 address, so for one it names only ports.
        named = re.fullmatch(r"([A-Za-z0-9.-]+)(:\d+)?", host_header)
        host = named[1] if named else "*"
        places = (f"{self.scheme}://{host}:{port}" for port in self.services.values())
        return POLICY.format(services=" ".join(places))

    def handle_error(self, request: object, client_address: object) -> None:
        # A browser that leaves, or distrusts the certificate, is no fault of ours.
        if not isinstance(error := sys.exception(), OSError):
            print(repr(error), file=sys.stderr)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 15

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        status, kind = HTTPStatus.OK, TYPES.get(Path(name).suffix)
        if name == "config.json":
            body = json.dumps(self.server.services).encode()
        elif name == "trust.json" and self.server.trust:
            body = json.dumps(self.server.trust).encode()
        # Looked up among the files, so that no name can lead out of the folder.
        elif kind and name in self.server.names:
            body = (FILES / name).read_bytes()
        else:
            status, kind, body = HTTPStatus.NOT_FOUND, None, b"The console has no such file.\n"
        self.send_response_only(status)
        self.send_header("Content-Type", kind or "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", self.server.policy(self.headers["Host"] or ""))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-cache")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Log no requests, or anyone who can connect could fill the disk."""


if __name__ == "__main__":
    Server(**json.loads(sys.argv[1])).serve_forever()
