import base64
import hashlib
import io
import json
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from tests.support.platforms import this_platform
from tests.support.samples import enrol, fresh, fresh_ip
from vedette_fleet.telemetry.installers import requirements
from vedette_runtime.errors import NotFound

ROOT = Path(__file__).parents[2]
URL = {"url": "https://fleet.example:8443"}


def test_the_token_fetches_the_same_script_and_enrols_and_nothing_else(world):
    tags = ["$(reboot)", "'\"@BOOTSTRAP@"]
    made = world.fleet.post("/api/installers", URL | {"tags": tags, "org_id": fresh("org")})
    holder = world.fleet.using(made["token"])
    assert holder.send("GET", "/api/installer").text == made["script"]
    assert json.loads(made["script"].splitlines()[-3])["tags"] == tags
    assert enrol(holder).org_id == made["org_id"]
    assert holder.send("GET", "/api/agents").status_code == 403
    assert holder.send("POST", "/api/installers", URL).status_code == 403
    assert world.fleet.send("GET", "/api/installer").status_code == 404


def test_a_token_ends_when_it_expires_is_revoked_or_its_organisation_is_erased(make_world):
    world, org = make_world("fleet"), fresh("org")
    bodies = [{"expiresInSeconds": 600}, {}, {"org_id": org}, {}]
    made = [world.fleet.post("/api/installers", URL | body) for body in bodies]
    world.fleet.delete(f"/api/installers/{made[1]['id']}")
    world.fleet.delete(f"/api/orgs/{org}/data?confirm={org}")
    world.clock.advance(seconds=601)
    answers = [world.fleet.using(each["token"]).send("GET", "/api/installer") for each in made]
    assert [each.status_code for each in answers] == [401, 401, 401, 200]
    [listed] = world.fleet.get("/api/installers")
    assert (listed["id"], made[3]["token"] in str(listed)) == (made[3]["id"], False)


def test_the_tokens_holder_chooses_neither_tags_nor_an_address_to_spare(world):
    org, attacker = fresh("org"), fresh_ip()
    made = world.fleet.post("/api/installers", URL | {"tags": ["web"], "org_id": org})
    agent = enrol(world.fleet.using(made["token"]), tags=["lax"], ip=attacker)
    assert agent.api.get(f"{agent.path}/enrolment") == {"org_id": org, "tags": ["web"]}
    assert agent.ip != attacker
    assert world.fleet.post("/api/blocks", {"value": attacker, "reason": "a", "org_id": org})["id"]


def test_an_agent_may_leave_and_a_gateway_may_not_remove_it(world):
    org = fresh("org")
    agent, gateway = enrol(world.fleet, org_id=org), world.key("gateway", org_id=org)
    assert world.fleet.using(gateway).send("POST", f"{agent.path}/leave").status_code == 403
    agent.api.post(f"{agent.path}/leave")
    assert world.fleet.get("/api/agents", org_id=org) == []


@pytest.mark.slow
def test_fleet_serves_its_own_platform_with_a_digest(world):
    answer = world.fleet.send("GET", "/api/installer/wheels", **this_platform())
    digest = base64.b64encode(hashlib.sha256(answer.content).digest()).decode()
    assert answer.headers["Repr-Digest"] == f"sha-256=:{digest}:"
    wheels = ZipFile(io.BytesIO(answer.content))
    assert not [name for name in wheels.namelist() if name.startswith(("litestar", "psycopg"))]
    own = {name.split("/")[0] for name in ZipFile(wheels.open("vedette_agent.zip")).namelist()}
    assert own == {"vedette_agent", "vedette_client", "vedette_schema"}


def test_a_host_of_another_platform_is_told_what_to_gather(world):
    other = this_platform() | {"python": "3.12", "machine": "riscv64"}
    answer = world.fleet.send("GET", "/api/installer/wheels", **other)
    assert answer.status_code == 404
    assert "make agent-wheels FOR=3.12-riscv64" in answer.json()["error"]


def test_a_gathered_wheel_serves_only_the_hosts_that_it_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(requirements, "REQUIREMENTS", ["psutil>=6"])
    tag = "cp312-cp312-manylinux_2_28_riscv64"
    with ZipFile(path := tmp_path / f"psutil-7.0-{tag}.whl", "w") as wheel:
        wheel.writestr("psutil-7.0.dist-info/METADATA", "Name: psutil\nVersion: 7.0\n")
        wheel.writestr("psutil-7.0.dist-info/WHEEL", f"Tag: {tag}\n")
    (tmp_path / "damaged-1-py3-none-any.whl").write_text("no zip")

    def chosen(*host):
        return [each.wheel for each in requirements.choose(requirements.Platform(*host), tmp_path)]

    assert chosen("3.12", "riscv64", "2.36") == [path]
    for host in [("3.13", "riscv64", "2.36"), ("3.12", "riscv64", "2.27")]:
        with pytest.raises(NotFound, match="no wheel of psutil"):
            chosen(*host)


def test_fleet_knows_all_that_the_agent_requires():
    declared = set()
    for folder in ("deploy/agent", "shared/client", "shared/schema"):
        project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
        declared |= {
            *project["dependencies"],
            *project.get("optional-dependencies", {}).get("rules", []),
        }
    on_linux = {each for each in declared if not Requirement(each).marker}
    assert set(requirements.REQUIREMENTS) == on_linux - {"vedette-client", "vedette-schema"}
