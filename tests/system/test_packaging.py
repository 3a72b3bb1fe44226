import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.api import soon
from tests.support.backends import postgres, reserved_ports
from tests.support.stack import running_stack

ROOT = Path(__file__).parents[2]
LOCK = ROOT / "requirements.lock"
DOCKERFILE = ROOT / "deploy/docker/Dockerfile"
UV = [Path(sys.executable).with_name("uv"), "--system-certs", "--quiet"]
LOCKED = ["--constraints", LOCK.name]
OLDEST = ["--resolution", "lowest-direct", "--requirements", "pyproject.toml"]
# Those that the README names.
PLATFORMS = {
    "x86_64-manylinux_2_28": {"sys_platform": "linux", "platform_machine": "x86_64"},
    "aarch64-manylinux_2_28": {"sys_platform": "linux", "platform_machine": "aarch64"},
    "x86_64-apple-darwin": {"sys_platform": "darwin", "platform_machine": "x86_64"},
    "aarch64-apple-darwin": {"sys_platform": "darwin", "platform_machine": "arm64"},
}
# Their first number follows the calendar, or they bring data or security fixes only at the newest.
WITHOUT_A_CEILING = {"cryptography", "packaging", "publicsuffixlist", "pycountry", "structlog"}


def read_project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


BUNDLE = read_project(ROOT)
MEMBERS = {
    path.parent: read_project(path.parent)["project"]
    for group in ("deploy", "services", "shared")
    for path in ROOT.glob(f"{group}/*/pyproject.toml")
}


def test_the_bundle_depends_on_exactly_what_its_members_do():
    needed = {
        line
        for member in MEMBERS.values()
        for lines in (member["dependencies"], *member.get("optional-dependencies", {}).values())
        for line in lines
    }
    ours = {member["name"] for member in MEMBERS.values()}

    assert set(BUNDLE["project"]["dependencies"]) == needed - ours


def test_the_bundle_holds_every_members_code():
    packages = {path for folder in MEMBERS for path in folder.glob("src/vedette_*")}
    bundled = BUNDLE["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]

    assert {ROOT / path for path in bundled} == packages


def test_the_bundle_has_every_members_commands_and_version():
    def commands(project):
        verbs = project.get("entry-points", {}).get("vedette.commands", {})
        return {*project.get("scripts", {}).items(), *verbs.items()}

    assert commands(BUNDLE["project"]) == set().union(*map(commands, MEMBERS.values()))
    assert {member["version"] for member in MEMBERS.values()} == {BUNDLE["project"]["version"]}


@pytest.mark.parametrize("machine", PLATFORMS.values(), ids=PLATFORMS)
def test_the_lock_satisfies_every_dependency(machine):
    def applying(lines):
        parsed = map(Requirement, lines)
        return [each for each in parsed if not each.marker or each.marker.evaluate(machine)]

    pins = applying(re.findall(r"^(\w.*) \\$", LOCK.read_text(), re.MULTILINE))
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    groups = [BUNDLE["project"]["dependencies"], *BUNDLE["dependency-groups"].values()]

    for wanted in applying(line for group in groups for line in group):
        version = versions.get(canonicalize_name(wanted.name))
        assert version, f"{wanted} is not locked: run make lock"
        assert version in wanted.specifier, f"{wanted}: run make lock"


def test_every_dependency_has_a_floor_and_a_ceiling():
    """An install without the lock, such as the agent's, must not take the next major version."""
    for wanted in map(Requirement, BUNDLE["project"]["dependencies"]):
        if not wanted.marker:
            expected = {">="} if wanted.name in WITHOUT_A_CEILING else {">=", "<"}
            assert {bound.operator for bound in wanted.specifier} == expected, str(wanted)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_lock_installs_without_a_compiler(platform, python):
    wanted = ["pyproject.toml", "--group", "build", "--group", "dev", "--constraints", LOCK.name]
    target = ["--python-platform", platform, "--python-version", python]
    # A development tool needs cpe, which has no wheel but is pure Python.
    wheels = ["--only-binary", ":all:", "--no-binary", "cpe"]
    resolved = subprocess.run(
        [*UV, "pip", "compile", *wanted, *target, *wheels],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )

    assert resolved.returncode == 0, resolved.stderr


def test_the_lock_has_a_hash_for_every_pin_and_no_address():
    text = LOCK.read_text()

    assert "://" not in text
    assert len(re.findall(r"^\S+==.*\\\n +--hash=", text, re.MULTILINE)) == len(
        re.findall(r"^\w", text, re.MULTILINE)
    )


def install(tmp_path, *arguments):
    """The `bin` of a new environment, after `uv pip install` with these arguments."""
    venv = tmp_path / "venv"
    subprocess.run([*UV, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run(
        [*UV, "pip", "install", "--python", venv, *arguments],
        cwd=ROOT,
        check=True,
    )
    return venv / "bin"


def as_wheel(source):
    subprocess.run([*UV, "build", "--out-dir", source.parent / "dist"], cwd=source, check=True)
    return next(source.parent.glob("dist/*.whl"))


def as_git_url(source):
    repository = source.parent / "repository"
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    shutil.copytree(source, repository)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{repository.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "versions"),
    [(as_wheel, LOCKED), (as_git_url, LOCKED), (as_wheel, OLDEST)],
    ids=["wheel", "git", "oldest"],
)
def test_an_installed_vedette_starts_imports_and_has_its_console(
    source, package, versions, tmp_path, monkeypatch
):
    programs = install(tmp_path, *versions, package(source))
    shutil.rmtree(source)
    monkeypatch.setattr("tests.support.stack.VEDETTE", programs / "vedette")
    monkeypatch.chdir(tmp_path)
    Path("list.txt").write_text("203.0.113.7\n")

    with running_stack(tmp_path) as stack, stack.client("intel") as intel:
        imported = stack.vedette("import", "list.txt")

        assert imported.returncode == 0, imported.stderr
        assert "203.0.113.7" in intel.get("/api/feeds/ip-blocklist").text.splitlines()
        with stack.client("console", token="") as console:
            assert "<title>Vedette" in console.get("/").text
            assert console.get("/pages/account/index.js").status_code == 200


@pytest.fixture(scope="module")
def databases():
    with postgres() as cluster:
        yield cluster.create_database()


def build_stage(stage, folder):
    """Carry out a Dockerfile stage's COPY and RUN lines, with `folder` for the root."""
    lines = DOCKERFILE.read_text().split(f" AS {stage}\n")[1].split("\n\n")[0]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for verb, *words in map(str.split, lines.splitlines()):
        if verb == "COPY":
            origin, target = ROOT / words[0], folder / "src" / words[1]
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if origin.is_dir() else shutil.copy)(origin, target)
        elif verb == "RUN":
            command = [f"{folder}{word}" if word.startswith("/") else word for word in words]
            subprocess.run(command, cwd=folder / "src", env=os.environ | {"PATH": path}, check=True)


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    (folder / "src").mkdir()
    build_stage("tools", folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("service", ["account", "fleet", "intel"])
def test_the_dockerfile_installs_a_service_that_runs_alone(service, tools, databases, tmp_path):
    shutil.copytree(tools / "src", tmp_path / "src")
    (tmp_path / "opt").mkdir()
    (tmp_path / "opt/uv").symlink_to(tools / "opt/uv")
    build_stage(f"build-{service}", tmp_path)
    shutil.rmtree(tmp_path / "src")
    programs = tmp_path / "opt/vedette/bin"
    health_check = [programs / "python", ROOT / "deploy/docker/healthcheck.py"]
    command = programs / f"vedette-{service}"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("VEDETTE_")}

    with (
        reserved_ports() as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        environment |= {"VEDETTE_DATABASE_URL": databases[service], "VEDETTE_PORT": str(port)}
        environment["VEDETTE_SECRET_KEY"] = "k" * 32
        with subprocess.Popen([command, "serve"], cwd=tmp_path, env=environment) as server:
            try:
                soon(lambda: server.poll() is not None or is_ready(http))
                subprocess.run(health_check, env=environment, check=True)
                key = subprocess.check_output(
                    [command, "keys", "create", "--name", "alone", "--role", "operator"],
                    env=environment,
                    text=True,
                ).strip()
                answer = http.get("/api/audit-log", headers={"Authorization": f"Bearer {key}"})
            finally:
                server.terminate()

    assert answer.status_code == 200
    assert subprocess.run(health_check, env=environment, capture_output=True).returncode
    for_hosts = ["vedette", "vedette-agent"] if service == "fleet" else []
    assert sorted(path.name for path in programs.glob("vedette*")) == [*for_hosts, command.name]


def is_ready(http):
    with suppress(httpx.TransportError):
        return http.get("/ready").is_success
    return False
