"""The shipped nginx configuration, with only its addresses and paths changed."""

import os
import re
import shutil
import signal
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.api import soon
from tests.support.backends import reserved_ports
from vedette_local import certificates

SHIPPED = Path(__file__).parents[2] / "deploy/nginx"
PORTS = {"intel": 4000, "fleet": 8443, "account": 3000}
BEHIND_NGINX = {"VEDETTE_TRUSTED_PROXIES": "127.0.0.1"}


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


@dataclass
class Proxy:
    folder: Path
    urls: dict
    authority: Path
    master: psutil.Process

    def client(self, service, token="", address="127.0.0.1", keepalive=True):
        """A reload of nginx closes idle connections, so give `keepalive=False` across one."""
        limits = httpx.Limits(max_keepalive_connections=None if keepalive else 0)
        tls = ssl.create_default_context(cafile=self.authority)
        return httpx.Client(
            base_url=self.urls[service],
            headers={"Authorization": f"Bearer {token}"} if token else {},
            transport=httpx.HTTPTransport(verify=tls, local_address=address, limits=limits),
            trust_env=False,
            timeout=60,
        )

    def take_out(self, *ports):
        """Mark these replicas down and the others up, as the manual's restart does."""
        file, earlier = self.folder / "vedette/upstreams.conf", self.master.children()
        text = file.read_text().replace(" down;", ";")
        for port in ports:
            text = re.sub(rf"(:{port} .*);", r"\1 down;", text)
        file.write_text(text)
        self.master.send_signal(signal.SIGHUP)
        _, alive = psutil.wait_procs(earlier, 60)
        assert not alive

    @property
    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))


@contextmanager
def running_proxy(folder, replicas):
    """`replicas` has each service's two ports."""
    nginx = program("nginx")
    folder = shutil.copytree(SHIPPED, folder / "nginx")
    authority = certificates.issue(folder / "tls", ["127.0.0.1"]).authority_file

    def change(name, old, new):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))

    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    change("nginx.conf", "http {", "http { access_log off;" + paths)
    change("vedette/server.conf", "/var/log/nginx/", "")
    with reserved_ports() as first, (folder / "error.log").open("w") as errors:
        change("vedette/http.conf", "listen 443 ", f"listen 127.0.0.1:{first + 3} ")
        change("vedette/http.conf", "/usr/share/vedette/console", f'"{SHIPPED.parent}/console"')
        urls = {"console": f"https://127.0.0.1:{first + 3}"}
        for index, (service, port) in enumerate(PORTS.items()):
            change("vedette/http.conf", f"listen {port} ", f"listen 127.0.0.1:{first + index} ")
            urls[service] = f"https://127.0.0.1:{first + index}"
            for shipped, real in enumerate(replicas[service], 4001 + 10 * index):
                change("vedette/upstreams.conf", f":{shipped} ", f":{real} ")
        # Root's workers would otherwise be a user who cannot enter the folder.
        settings = "daemon off; pid nginx.pid;" + ("user root;" if os.geteuid() == 0 else "")
        command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr", "-g", settings]
        with subprocess.Popen(command, stderr=errors) as process:
            try:
                proxy = Proxy(folder, urls, authority, psutil.Process(process.pid))
                soon(lambda: process.poll() is not None or (folder / "nginx.pid").exists())
                assert process.poll() is None, proxy.logs
                yield proxy
            finally:
                process.terminate()


def replicas_of(stack):
    """Each service, and a spare port of the stack's as a replica that is down."""
    return {name: (stack.port + n, stack.port + 6 + n) for n, name in enumerate(PORTS)}
