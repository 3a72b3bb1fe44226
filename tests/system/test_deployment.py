"""compose.yaml, `make up`, the units and the alerts, as far as they go without an engine."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.proxy import PORTS, program
from vedette_agent.link.membership import REMOVED
from vedette_client.environment import read_env_file
from vedette_local import compose_files
from vedette_local.errors import LocalError

ROOT = Path(__file__).parents[2]
STAND_IN = """#!/bin/sh
echo "$*" >>calls
case "$*" in *"keys create"*) echo the-key ;; esac
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def make_up(folder, docker, *arguments, **environment):
    (folder / "docker").write_text(docker)
    (folder / "docker").chmod(0o755)
    command = [sys.executable, "-m", "vedette_local.compose", "up", *arguments]
    return run(*command, cwd=folder, env={"PATH": str(folder)} | environment)


def test_make_up_says_when_there_is_no_engine(tmp_path):
    result = make_up(tmp_path, "#!/bin/sh\nexit 1\n")

    assert result.returncode == 1
    assert "No container engine answers" in result.stderr
    assert not (tmp_path / ".compose").exists()


def test_make_up_keeps_its_secrets_and_creates_one_operator(tmp_path):
    def files():
        return {p: p.read_text() for p in tmp_path.glob(".compose/**/*") if p.is_file()}

    assert "Vedette is ready" in make_up(tmp_path, STAND_IN).stdout
    first = files()
    assert "Vedette is ready" in make_up(tmp_path, STAND_IN).stdout

    env, calls = read_env_file(tmp_path / ".compose/env"), (tmp_path / "calls").read_text()
    assert files() == first
    assert env["VEDETTE_TOKEN"] == "the-key"
    assert calls.count("users create") == 1
    assert env["VEDETTE_ADMIN_PASSWORD"] not in calls


def test_make_up_remembers_whom_it_let_in(tmp_path):
    watcher = STAND_IN.replace("\n", '\necho "$VEDETTE_BIND" >bound\n', 1)
    make_up(tmp_path, watcher)
    assert (tmp_path / "bound").read_text() == "127.0.0.1\n"
    make_up(tmp_path, watcher, "--name", "vedette.example", VEDETTE_BIND="0.0.0.0")
    make_up(tmp_path, watcher)

    assert (tmp_path / "bound").read_text() == "0.0.0.0\n"
    env = read_env_file(tmp_path / ".compose/env")
    assert env["VEDETTE_FLEET_URL"] == "https://vedette.example:8443"


def test_make_up_lets_the_console_in_and_prints_its_address(tmp_path):
    result = make_up(tmp_path, STAND_IN, "--name", "vedette.example")

    assert "The console is at https://vedette.example\n" in result.stdout
    env = read_env_file(tmp_path / ".compose/env")
    assert env["VEDETTE_CONSOLE_URL"] == "https://vedette.example"
    trust = json.loads((tmp_path / ".compose/trust.json").read_text())
    assert trust["authority"].strip() in (tmp_path / ".compose/tls/ca.pem").read_text()
    assert (tmp_path / ".compose/console.env").read_text().split() == [
        "VEDETTE_CORS_ORIGINS=https://vedette.example,https://localhost,https://127.0.0.1",
        "VEDETTE_PORTAL_URL=https://vedette.example",
    ]


def test_lost_secrets_are_not_replaced(tmp_path):
    compose_files.prepare(tmp_path)
    (tmp_path / "secrets.json").unlink()

    with pytest.raises(LocalError, match="missing or damaged"):
        compose_files.prepare(tmp_path)


def test_compose_finds_every_file_and_publishes_only_nginx(tmp_path):
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    compose_files.prepare(tmp_path / ".compose")

    result = run(program("docker-compose"), "config", "--format", "json", cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    config = json.loads(result.stdout)
    services = config["services"]
    assert [name for name, each in services.items() if "ports" in each] == ["nginx"]
    assert all(Path(each["source"]).exists() for each in services["nginx"]["volumes"])
    assert (tmp_path / ".compose").stat().st_mode & 0o077 == 0
    for name, secret in config["secrets"].items():
        # Only nginx's master, which is root, reads the TLS files.
        assert Path(secret["file"]).stat().st_mode & 0o004 or name.startswith("tls_")
    for name in PORTS:
        build = services[name]["build"]
        dockerfile = Path(build["context"], build["dockerfile"])
        assert f"FROM base AS {build['target']}\n" in dockerfile.read_text()
        assert "https://localhost" in services[name]["environment"]["VEDETTE_CORS_ORIGINS"]
        urls = [each["source"] for each in services[name]["secrets"] if "_url" in each["source"]]
        assert urls == [f"{name}_database_url", f"{name}_nats_url"]
    keys = [
        Path(config["secrets"][each["source"]]["file"]).read_text()
        for name in PORTS
        for each in services[name]["secrets"]
        if each.get("target", each["source"]).rpartition("/")[2] == "secret_key"
        and services[name]["environment"]["VEDETTE_SECRET_KEY_FILE"] == "/run/secrets/secret_key"
    ]
    assert len(set(keys)) == len(PORTS)


@pytest.mark.parametrize("service", PORTS)
def test_a_unit_is_valid_and_hardened(service, tmp_path):
    analyze = program("systemd-analyze")
    text = (ROOT / f"deploy/systemd/vedette-{service}@.service").read_text()
    unit = tmp_path / f"vedette-{service}@4001.service"
    unit.write_text(text.replace(f"/opt/vedette/{service}/bin", str(Path(sys.executable).parent)))

    verified = run(analyze, "verify", unit)
    assert verified.returncode == 0, verified.stderr
    assert unit.name not in verified.stderr
    assert run(analyze, "security", "--offline=true", "--threshold=20", unit).returncode == 0


def test_the_agents_unit_shares_the_block_file_and_respects_a_removal(tmp_path):
    text = (ROOT / "deploy/systemd/vedette-agent.service").read_text()
    unit = tmp_path / "vedette-agent.service"
    unit.write_text(text.replace("/opt/vedette-agent/bin", str(Path(sys.executable).parent)))
    verified = run(program("systemd-analyze"), "verify", unit)
    assert (verified.returncode, unit.name in verified.stderr) == (0, False), verified.stderr

    settings = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    block_folder = Path(settings["Environment"].removeprefix("VEDETTE_AGENT_BLOCK_FOLDER="))
    assert block_folder == Path("/run", settings["RuntimeDirectory"])
    # A dynamic user's folder is closed to others if it outlives the service.
    assert (settings["RuntimeDirectoryMode"], settings.get("RuntimeDirectoryPreserve")) == (
        "0755",
        None,
    )
    assert settings["ExecCondition"].endswith(
        f"! -e /var/lib/{settings['StateDirectory']}/{REMOVED}"
    )


@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_scrape_and_the_alerts(check, tmp_path):
    folder = shutil.copytree(ROOT / "deploy/prometheus", tmp_path / "prometheus")
    (folder / "metrics_token").touch()

    result = run(program("promtool"), *check.split(), cwd=folder)

    assert result.returncode == 0, result.stdout + result.stderr
