"""Web servers on loopback for subscriptions to follow."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.api import soon

PATH = "/api/subscriptions"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        source = self.server
        status, headers, body = source.status, source.headers, source.body
        if callable(body):
            status, headers, body = body(httpx.URL(self.path), self.headers)
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        unchanged = status == 200 and self.headers["If-None-Match"] == tag
        source.seen.append((self.headers, 304 if unchanged else status))
        self.send_response(source.seen[-1][1])
        for name, value in ({"ETag": tag} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if unchanged else body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(body, path="/list.txt", host="127.0.0.1"):
    """`body` is text, JSON, or a function from address and headers to status, headers and body."""
    with ThreadingHTTPServer((host, 0), Handler) as server:
        server.body, server.status, server.headers, server.seen = body, 200, {}, []
        server.url = f"http://{host}:{server.server_port}{path}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def addresses(*numbers):
    return {f"198.51.100.{number}" for number in numbers}


def listing(*numbers):
    return "\n".join(sorted(addresses(*numbers)))


def settled(intel, subscription):
    path = f"{PATH}/{subscription['id']}"
    soon(lambda: intel.get(path)["status"] != "pending")
    return intel.get(path)


def follow(intel, url, **fields):
    return settled(intel, intel.post(PATH, {"url": url} | fields))


def refresh(intel, subscription, **body):
    return settled(intel, intel.post(f"{PATH}/{subscription['id']}/refresh", body))
