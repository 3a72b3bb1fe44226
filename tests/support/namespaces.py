"""Network namespaces, so that no test touches this machine's own firewall or addresses."""

import shlex
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


class Namespace:
    def __init__(self, pid, kinds):
        self.pid = pid
        self.prefix = [shutil.which("nsenter"), f"--target={pid}", *kinds]

    def run(self, *command, **options):
        options = {"capture_output": True, "text": True, "timeout": 120} | options
        return subprocess.run([*self.prefix, *map(str, command)], **options)

    def sh(self, script):
        done = self.run("sh", "-ec", script)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def gated_nft(self, folder):
        """Puts an nft in `folder` that acts here, and changes nothing while the result exists."""
        folder.mkdir(exist_ok=True)
        gate, nft = folder / "closed", shlex.join([*self.prefix, shutil.which("nft")])
        refusal = (
            f'if [ "$1" = -f ] && [ -e {shlex.quote(str(gate))} ]; then echo no >&2; exit 1; fi'
        )
        (folder / "nft").write_text(f'#!/bin/sh\n{refusal}\nexec {nft} "$@"\n')
        (folder / "nft").chmod(0o755)
        return gate


@contextmanager
def namespace(*, as_root=False):
    """With mounts of its own too. Unless `as_root`, it is in a user namespace."""
    require("nft", "ip", "unshare", "nsenter")
    user = [] if as_root else ["--map-root-user"]
    script = "ip link set lo up && nft list ruleset && echo ready && exec cat"
    command = ["unshare", *user, "--net", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("cannot use nftables in a network namespace")
        kinds = ["--net", "--mount"] + ([] if as_root else ["--user", "--preserve-credentials"])
        yield Namespace(holder.pid, kinds)


_LISTEN = """import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [b"."], [listener.fileno()])"""


def listener(inside):
    """A socket that listens on the namespace's loopback, for a server outside it."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        inside.run(sys.executable, "-c", _LISTEN, theirs.fileno(), pass_fds=[theirs.fileno()])
        _, (descriptor,), _, _ = socket.recv_fds(ours, 1, 1, socket.MSG_DONTWAIT)
    return socket.socket(fileno=descriptor)


class _Relayed(BaseHTTPRequestHandler):
    def do_GET(self):
        relay = self.server
        status, body = 502, b"Bad Gateway"
        if not relay.cut:
            answer = relay.client.get(self.path, headers=dict(self.headers))
            status, body = answer.status_code, relay.rewrite(answer.content)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(body)
        relay.statuses.append(status)


@contextmanager
def relay(inside, client, rewrite=lambda body: body):
    """Offers `client`'s service on the namespace's loopback, at `url`. While `cut`, all is 502."""
    with HTTPServer(("127.0.0.1", 0), _Relayed, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listener(inside)
        server.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        server.client, server.rewrite, server.cut, server.statuses = client, rewrite, False, []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
