"""The manual's steps for a plain host, as written, on a network and folders of the test's own."""

import json
import os
import shlex
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.api import soon
from tests.support.manual import shell_blocks
from tests.support.namespaces import namespace, require
from vedette_local import programs

pytestmark = pytest.mark.slow

NAME, PASSWORD = "vedette.example", "a long and unusual passphrase"
SERVICE_PORTS = (4001, 4002, 4011, 4012, 4021, 4022)
# What the steps and the programs write there goes to the test's folder instead.
OVERLAID = ("/etc", "/opt", "/usr/share", "/var/lib", "/var/log")
# What Debian's packages would have left on a new host.
PACKAGES = """
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs -o X-mount.mkdir none /var/lib/postgresql
id nats || useradd --system --no-log-init nats
id postgres || useradd --system --no-log-init postgres
install -d -o postgres /run/postgresql /var/lib/postgresql/data
"""


class Host:
    """It has no systemd. `systemctl` takes notes, and what a step asked for starts after it."""

    def __init__(self, inside, folder, checkout, stack):
        self.inside, self._folder, self._checkout, self._stack = inside, folder, checkout, stack
        self._asked = folder / "asked"
        (folder / "bin").mkdir()
        (folder / "bin/systemctl").write_text(f'#!/bin/sh\necho "$@" >>"{self._asked}"\n')
        (folder / "bin/systemctl").chmod(0o755)
        [self._postgres, self._nats] = programs.locate([programs.POSTGRES, programs.NATS], folder)
        self._path = f"{folder}/bin:{self._postgres.parent}:/usr/sbin:/usr/bin:/sbin:/bin"

    def overlay_folders(self):
        for index, path in enumerate(OVERLAID):
            upper, work = (self._folder / f"{kind}{index}" for kind in ("upper", "work"))
            upper.mkdir(mode=0o755)
            work.mkdir()
            layers = shlex.quote(f"lowerdir={path},upperdir={upper},workdir={work}")
            self.inside.sh(f"mount -t overlay -o {layers} none {path}")

    def start_postgres(self):
        self.inside.sh(PACKAGES)
        data = "/var/lib/postgresql/data"
        self.follow(f"runuser -u postgres -- initdb -N --auth-host=scram-sha-256 -D {data}")
        options = ["-D", data, "-F", "-k", "/run/postgresql"]
        self._start("postgres", [self._postgres, *options], user="postgres")
        soon(lambda: not self.inside.run(self._postgres.with_name("pg_isready")).returncode)

    def follow(self, step, *, online=False, typed=""):
        prefix = [word for word in self.inside.prefix if not (online and word == "--net")]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("VEDETTE_", "MAKE"))}
        self._asked.write_text("")
        script = f"cd {shlex.quote(str(self._checkout))}\n{step}"
        done = subprocess.run(
            [*prefix, "bash", "-euo", "pipefail", "-c", script],
            env=inherited | {"PATH": self._path},
            input=typed,
            capture_output=True,
            text=True,
            start_new_session=True,  # so that a prompt reads `typed`, and no terminal
        )
        assert done.returncode == 0, done.stdout + done.stderr
        for line in self._asked.read_text().splitlines():
            verb, *words = line.split()
            assert verb == "restart" or (verb, words.pop(0)) == ("enable", "--now")
            for unit in words:
                self._start_unit(unit)
        return done.stdout

    def _start_unit(self, unit):
        if unit == "nginx":
            self._start(unit, ["nginx", "-g", "daemon off;"])
        elif unit == "nats-server":
            self._start(unit, [self._nats, "-c", "/etc/nats-server.conf"], user="nats")
        else:
            template, instance = unit.split("@")
            text = self.inside.sh(f"cat /etc/systemd/system/{template}@.service")
            keys = _assignments(text.replace("%i", instance).splitlines())
            environment = _assignments(keys["Environment"].split())
            environment |= _assignments(self.inside.sh(f"cat {keys['EnvironmentFile']}").split())
            if "StateDirectory" in keys:
                self.inside.sh(f"install -d -o nobody /var/lib/{keys['StateDirectory']}")
            command = ["env", "-C", keys.get("WorkingDirectory", "/"), *keys["ExecStart"].split()]
            self._start(unit, command, user="nobody", environment=environment)

    def _start(self, name, command, user="root", environment=None):
        become = ["setpriv", f"--reuid={user}", "--regid=nogroup", "--clear-groups"]
        with (self._folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*self.inside.prefix, *become, *command],
                env={"PATH": self._path} | (environment or {}),
                stdout=log,
                stderr=log,
            )
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)

    def is_ready(self, port):
        url = f"http://127.0.0.1:{port}/ready"
        return '"connected"' in self.inside.run("curl", "--noproxy", "*", "-sf", url).stdout

    def call(self, port, path, token="", body=None):
        """The text of a successful answer through nginx, and otherwise None."""
        options = ["--noproxy", "*", "--resolve", f"{NAME}:{port}:127.0.0.1", "--fail-with-body"]
        options += ["--cacert", "/etc/vedette/tls/ca.pem"]
        options += ["-H", f"Authorization: Bearer {token}"] if token else []
        options += ["--json", json.dumps(body)] if body else []
        done = self.inside.run("curl", "-sS", *options, f"https://{NAME}:{port}{path}")
        print(path, done.stdout[:300], done.stderr)
        return None if done.returncode else done.stdout


def _assignments(lines):
    return dict(line.split("=", 1) for line in lines if "=" in line)


def test_the_steps_for_a_plain_host_give_a_whole_vedette(source, tmp_path):
    require("nginx", "curl", "setpriv")
    if os.geteuid() != 0:
        pytest.skip("the steps need root")
    install, *steps, first_operator = shell_blocks("operations/deploying.md", "On a plain host")

    with namespace(as_root=True) as inside, ExitStack() as stack:
        host = Host(inside, tmp_path, source, stack)
        host.overlay_folders()
        host.follow(install, online=True)
        host.start_postgres()
        for step in steps:
            host.follow(step)
        key = host.follow(first_operator, typed=f"{PASSWORD}\n" * 2).split()[-1]

        soon(lambda: all(map(host.is_ready, SERVICE_PORTS)))
        assert "<title>Vedette" in host.call(443, "/")
        login = {"email": "you@example.com", "password": PASSWORD}
        assert host.call(3000, "/api/auth/login", body=login)
        soon(lambda: host.call(4000, "/api/audit-log", key))
        soon(lambda: host.call(8443, "/api/agents", key))

        threat = {"type": "ip", "value": "203.0.113.5", "source": "manual"}
        assert host.call(4000, "/api/threats", key, {"threats": [threat]})
        soon(lambda: "203.0.113.5" in host.call(4000, "/api/feeds/ip-blocklist", key))

        # Fleet signs this with the evidence key.
        assert host.call(8443, "/api/evidence", key, {"from": "2020-01-01", "to": "2999-01-01"})
        for service in ("intel", "fleet", "account"):
            command = f"/opt/vedette/{service}/bin/vedette-{service}"
            findings = host.follow(f"set -a; . /etc/vedette/{service}.env; {command} check")
            assert "the key opens all of them" in findings
