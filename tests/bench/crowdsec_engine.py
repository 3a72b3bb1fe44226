"""The whole of CrowdSec: its engine on sshd's and nginx's logs, and its Local API on loopback.

Its parsers and scenarios are those in Debian's package. It has no Central API, and none of the
steps that look up an address, so it contacts nothing.
"""

import json
import os
import secrets
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

from tests.bench.client import Client
from tests.bench.crowdsec_setup import configure, cscli, program
from tests.bench.servers import serving
from tests.support.api import soon
from tests.support.backends import reserved_ports

_COLLECTIONS = ("crowdsecurity/linux", "crowdsecurity/nginx")  # the first includes sshd's


@dataclass(frozen=True)
class Engine:
    url: str
    key: str
    """A bouncer's."""
    log: Path
    """It tells of an attacker at once, while the Local API hears once a second."""
    pid: int

    def banned(self) -> set[str]:
        bouncer = Client(self.url, {"User-Agent": "bench/1.0", "X-Api-Key": self.key})
        return {each["value"] for each in bouncer.get("/v1/decisions").json() or []}


@contextmanager
def running_engine(folder: Path, *, sshd: list[Path], nginx: list[Path]):
    """Yields once it follows the files, which must exist, from their ends."""
    home, key = folder / "crowdsec", secrets.token_hex(16)
    with reserved_ports() as port:
        config = configure(home, port, writers_overlap=True)
        _add_engine(config, {"syslog": sshd, "nginx": nginx})
        url, log = f"http://127.0.0.1:{port}", home / "output.log"
        cscli(config, "machines", "add", "engine", "--password", key, "--url", url)
        cscli(config, "bouncers", "add", "bench", "--key", key)
        command = [program("crowdsec"), "-c", config, "-no-capi"]
        with log.open("w") as said, serving(command, port, stdout=said, stderr=said) as process:
            soon(lambda: _open_files(process.pid) >= {each.resolve() for each in sshd + nginx})
            yield Engine(url, key, log, process.pid)


def _add_engine(config: Path, logs: dict[str, list[Path]]) -> None:
    home, package = config.parent, program("crowdsec").parents[2]
    shutil.copytree(package / "etc/crowdsec/patterns", home / "patterns")
    shutil.copytree(package / "usr/share/crowdsec/data", home, dirs_exist_ok=True)
    # A scenario asks for it by this name, and would otherwise log an error for every request.
    shutil.copy(home / "path_traversal.txt", home / "http_path_traversal.txt")
    for name in _COLLECTIONS:
        _install(package / "usr/share/crowdsec/hub", name, home)
    sources = [
        json.dumps({"filenames": paths, "labels": {"type": kind}}, default=str)
        for kind, paths in logs.items()
        if paths
    ]
    (home / "acquis.yaml").write_text("\n---\n".join(sources))
    settings, cores = json.loads(config.read_text()), len(os.sched_getaffinity(0))
    settings["common"]["log_level"] = "info"
    settings["config_paths"]["hub_dir"] = str(home / "hub")
    settings["crowdsec_service"] = {
        "acquisition_path": str(home / "acquis.yaml"),
        "parser_routines": cores,
        "buckets_routines": cores,
    }
    config.write_text(json.dumps(settings))


def _install(hub: Path, collection: str, home: Path) -> None:
    """By copying, since the package lacks the index that `cscli collections install` needs."""
    parts = yaml.safe_load((hub / f"collections/{collection}.yaml").read_text())
    for kind, pattern in (("parsers", "*/{}.yaml"), ("scenarios", "{}.yaml")):
        for name in parts.get(kind, []):
            [source] = (hub / kind).glob(pattern.format(name))
            target = home / source.parents[1].relative_to(hub)
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
    for name in parts.get("collections", []):
        _install(hub, name, home)


def _open_files(pid: int) -> set[Path]:
    return {Path(each.path) for each in psutil.Process(pid).open_files()}
