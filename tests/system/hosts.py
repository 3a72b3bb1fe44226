"""A small network of namespaces: Vedette, hosts with sshd and the agent, and their visitors."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.api import soon
from tests.support.backends import reserved_ports
from tests.support.namespaces import namespace, require
from tests.support.stack import VEDETTE, Stack
from vedette_local import programs

JOURNALD = Path("/lib/systemd/systemd-journald")
PASSWORD = "the right one"
SERVER = "192.0.2.10"
# It gives the first line of a file, and takes it off.
ASKPASS = '#!/bin/sh\nhead -n 1 "$ANSWERS"; sed -i 1d "$ANSWERS"\n'
CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 2)"


class Network(ExitStack):
    """All its machines are on one bridge, and reach each other whatever their addresses."""

    def __init__(self, folder):
        super().__init__()
        require("sshd", "ssh", "ssh-keygen", "openssl", "curl", "journalctl")
        if os.geteuid() or not JOURNALD.exists():
            pytest.skip("sshd and systemd-journald need root")
        self.folder = folder
        self._switch = self.enter_context(namespace(as_root=True))
        self._switch.sh("ip link add switch type bridge; ip link set switch up")

    def machine(self, address):
        made = self.enter_context(namespace(as_root=True))
        made.address = address
        port = f"port{made.pid}"
        self._switch.sh(f"""
            ip link add {port} type veth peer name eth0 netns {made.pid}
            ip link set {port} master switch up""")
        made.sh(
            f"ip address add {address} dev eth0; ip link set eth0 up; ip route add default dev eth0"
        )
        return made

    def start(self, machine, *command, **environment):
        process = subprocess.Popen([*machine.prefix, *command], env=os.environ | environment)
        self.callback(process.wait, 30)
        self.callback(process.terminate)
        return process

    def start_vedette(self):
        # What is missing cannot be fetched from inside a namespace.
        programs.locate([programs.POSTGRES, programs.NATS], self.folder)
        self.server = self.machine(SERVER)
        port = self.enter_context(reserved_ports())
        self.stack = _StackInside(self.folder, port, ["--host", SERVER], {})
        self.stack.prefix = self.server.prefix
        self.callback(self.stack.stop)
        self.stack.start()

    def api(self, path, body=None, service="fleet"):
        options = [
            "--cacert",
            self.stack.env["VEDETTE_CA_FILE"],
            "--noproxy",
            "*",
            "--fail-with-body",
        ]
        options += ["-H", f"Authorization: Bearer {self.stack.token}"]
        options += ["-d", json.dumps(body)] if body else []
        answer = self.server.run("curl", "-sS", *options, self.stack.url(service) + path)
        assert answer.returncode == 0, answer.stdout + answer.stderr
        return json.loads(answer.stdout)["data"]

    def vedette(self, *arguments):
        return self.server.run(VEDETTE, *arguments, env=self.stack.env)

    def host(self, name, address, token, *, journal=False, pam=False):
        """With the user alice, sshd, the agent, and port 2222 forwarded to a container."""
        host, folder = self.machine(address), self.folder / name
        folder.mkdir()
        self._furnish(host, folder)
        log = [] if journal else ["-E", folder / "sshd.log"]
        if journal:
            host.journald = self.start(host, JOURNALD)
            soon(lambda: "Journal started" in host.run("journalctl").stdout)
        settings = [f"HostKey={folder / 'key'}", "PidFile=none", f"UsePAM={'yes' if pam else 'no'}"]
        settings += [f"{'Password' if pam else 'KbdInteractive'}Authentication=no"]
        options = [word for each in settings for word in ("-o", each)]
        self.start(host, shutil.which("sshd"), "-D", "-f", "/dev/null", *options, *log)
        self._add_container(host)
        host.gate = host.gated_nft(folder / "bin")
        host.agent = lambda: self.start(
            host,
            VEDETTE.with_name("vedette-agent"),
            *("--state", folder / "state", "--hostname", name, "--nftables"),
            *(["--journal"] if journal else ["--log", log[1]]),
            PATH=f"{folder / 'bin'}:{os.environ['PATH']}",
            VEDETTE_FLEET_URL=self.stack.url("fleet"),
            VEDETTE_CA_FILE=self.stack.env["VEDETTE_CA_FILE"],
            VEDETTE_TOKEN=token,
            no_proxy="*",
        )
        host.process = host.agent()
        return host

    def _furnish(self, host, folder):
        """Its own accounts, /run and /dev/log, which this machine never sees."""
        digest = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        (folder / "passwd").write_text(
            Path("/etc/passwd").read_text() + "alice:x:4242:4242::/:/bin/sh\n"
        )
        (folder / "shadow").write_text(f"root:*:1::::::\nalice:{digest}:20000::::::\n")
        (folder / "machine-id").write_text(f"{host.pid:032x}\n")
        host.sh(f"""
            cd {shlex.quote(str(folder))}
            ssh-keygen -q -t ed25519 -N '' -f key
            for name in passwd shadow machine-id; do mount --bind $name /etc/$name; done
            mount -t tmpfs run /run; mount -t tmpfs log /var/log
            mkdir -p /run/sshd /run/systemd/journal /run/dev
            mount -t tmpfs -o mode=755 dev /run/dev
            cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/stdin /dev/fd /run/dev
            ln -s /run/systemd/journal/dev-log /run/dev/log
            mount --move /run/dev /dev""")

    def _add_container(self, host):
        container = self.enter_context(namespace(as_root=True))
        host.sh(f"""
            ip link add docker0 type veth peer name eth0 netns {container.pid}
            ip address add 172.17.0.1/24 dev docker0; ip link set docker0 up
            echo 1 > /proc/sys/net/ipv4/ip_forward
            nft 'table ip nat {{ chain published {{ type nat hook prerouting priority dstnat;
                tcp dport 2222 dnat to 172.17.0.2:80; }}; }}'""")
        container.sh("""
            ip address add 172.17.0.2/24 dev eth0; ip link set eth0 up
            ip route add default via 172.17.0.1""")
        listen = "import socket, signal; s = socket.create_server(('', 80)); signal.pause()"
        self.start(container, sys.executable, "-c", listen)

    def ssh(self, visitor, host, *passwords, user="alice"):
        """Whether typing these passwords in turn gets in."""
        askpass, answers = self.folder / "askpass", self.folder / "answers"
        askpass.write_text(ASKPASS)
        askpass.chmod(0o755)
        answers.write_text("".join(f"{each}\n" for each in passwords))
        settings = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "ConnectTimeout=5"]
        settings += [f"NumberOfPasswordPrompts={len(passwords)}", "PubkeyAuthentication=no"]
        options = [word for each in settings for word in ("-o", each)]
        variables = {"SSH_ASKPASS": askpass, "SSH_ASKPASS_REQUIRE": "force", "ANSWERS": answers}
        command = ["ssh", "-F", "/dev/null", *options, f"{user}@{host.address}", "true"]
        return visitor.run(*command, env=os.environ | variables).returncode == 0


def reaches(visitor, host, port=22):
    return visitor.run(sys.executable, "-c", CONNECT, host.address, port).returncode == 0


class _StackInside(Stack):
    @property
    def command(self):
        return [*self.prefix, *super().command]
