import json
from datetime import timedelta
from functools import partial

import pytest
from click.testing import CliRunner

from tests.fleet.test_liveness import beat, run_for
from tests.support.api import soon
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report, sign_up, together
from vedette_client.cli import main
from vedette_fleet.compliance.evidence import reports
from vedette_schema.signing import NotGenuine, unseal

EVIDENCE, KEYS = "/api/evidence", "/api/evidence/keys"
EVER = {"from": "2020-01-01", "to": "2999-01-01"}


def download(fleet, made):
    return fleet.send("GET", f"{EVIDENCE}/{made['id']}").content


def read(fleet, period):
    made = fleet.post(EVIDENCE, period)
    return json.loads(unseal(download(fleet, made), [made["publicKey"]]))


@pytest.fixture
def verify(tmp_path):
    def run(files, *keys):
        paths = [tmp_path / str(index) for index in range(len(files))]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes(file)
        options = [f"--key={key}" for key in keys]
        result = CliRunner().invoke(main, ["evidence", "verify", *map(str, paths), *options])
        return result.exit_code, result.output

    return run


@pytest.mark.slow
def test_the_figures_equal_a_scripted_history(make_world):
    world = make_world("fleet", MANAGER_HEARTBEAT_TIMEOUT_MS=3_600_000)
    for _ in range(2):
        run_for(world, hours=2)
    fleet, start = world.fleet, world.clock.now()
    back, gone, silent = (enrol(fleet, hostname=name) for name in ("back", "gone", "silent"))
    report(enrol(fleet, org_id="other"), brute_force(fresh_ip()))
    fleet.post("/api/policy", {"name": "first", "rules": [], "org_id": "default"})
    for agent, said in [(back, {}), (back, {}), (gone, {}), (silent, {"policyError": "no"})]:
        agent.api.post(f"{agent.path}/heartbeat", {"policyVersion": "v1"} | said)
    report(back, *(brute_force(fresh_ip()) | {"severity": s} for s in ("low", "high", "high")))
    block = fleet.post("/api/blocks", {"value": fresh_ip(), "reason": "scan", "duration": "9d"})
    asked = back.api.post(f"{back.path}/approvals", {"action": "kill_process"})
    fleet.post(f"/api/approvals/{asked['id']}", {"approve": True})
    run_for(world, hours=3)
    beat(back)
    run_for(world, hours=1)
    fleet.delete(gone.path)
    fleet.delete(f"/api/blocks/{block['id']}")
    run_for(world, minutes=30)

    told = read(fleet, {"from": str(start), "to": str(world.clock.now())})
    minutes = {each["hostname"]: round(each["gapSeconds"] / 60) for each in told["agents"]}
    assert minutes == {"back": 180, "gone": 240, "silent": 270}
    assert [each["hostname"] for each in told["agents"] if each["removedAt"]] == ["gone"]
    assert (told["coverage"]["gaps"], len(told["gaps"]), told["warnings"]) == (3, 3, [])
    assert [(each["version"], each["confirmed"]) for each in told["policies"]] == [("v1", 2)]
    assert sorted(each["hostname"] for each in told["confirmations"]) == ["back", "gone"]
    assert told["threatsBySeverity"] == {"low": 1, "medium": 0, "high": 2, "critical": 0}
    assert (told["blocksByStatus"], told["blocks"][0]["createdBy"]) == ({"lifted": 1}, "tests")
    assert [(a["status"], a["decidedBy"]) for a in told["approvals"]] == [("approved", "tests")]

    hour = read(
        fleet, {"from": str(start + timedelta(hours=1)), "to": str(start + timedelta(hours=2))}
    )
    assert hour["coverage"] == {"agents": 3, "agentsWithGaps": 3, "gaps": 3, "gapSeconds": 10800}
    assert (hour["blocksByStatus"], hour["approvals"]) == ({"active": 1}, [])
    assert (len(hour["policies"]), sum(hour["threatsBySeverity"].values())) == (1, 0)


def test_a_report_says_what_it_lacks(fleet, monkeypatch):
    monkeypatch.setattr(reports, "MAX_ROWS", 1)
    enrol(fleet), enrol(fleet)
    told = read(fleet, EVER)
    assert (told["coverage"]["agents"], len(told["agents"])) == (2, 1)
    for said in ("Retention deletes", "recorded only since", "cut short", "first 1 agents"):
        assert said in " ".join(told["warnings"])
    fleet.refused(400, "POST", EVIDENCE, {"from": "2021-01-01", "to": "2020-01-01"})


def test_any_changed_byte_or_a_wrong_key_fails(fleet, verify):
    made = fleet.post(EVIDENCE, EVER)
    file, key = download(fleet, made), made["publicKey"]
    assert verify([file], key)[0] == 0
    assert verify([file], "0" * 64)[0] == verify([file + b"\n"], key)[0] == 1
    for at in range(len(file)):
        with pytest.raises(NotGenuine):
            unseal(file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :], [key])


def test_the_chain_never_forks_and_a_break_is_found(world, fleet, org, verify):
    made = together(*[partial(fleet.post, EVIDENCE, EVER)] * 4)
    made.sort(key=lambda each: each["number"])
    files, key = [download(fleet, each) for each in made], made[0]["publicKey"]
    assert "chain is whole" in verify(files[::-1], key)[1]
    status, output = verify([files[2]], key)
    assert (status, made[1]["digest"] in output, "Not checked" in output) == (0, True, True)
    assert "report 2 is missing" in verify([files[0], files[2]], key)[1]
    world.sql("fleet", "DELETE FROM evidence WHERE org_id = %s AND number > 1", org)
    rewritten = download(fleet, fleet.post(EVIDENCE, EVER))
    assert verify([rewritten, files[2]], key)[0] == verify([rewritten, files[1]], key)[0] == 1


def test_old_reports_verify_after_either_kind_of_rotation(make_world, verify):
    world = make_world("fleet")
    fleet = world.fleet
    made = [fleet.post(EVIDENCE, EVER)]
    fleet.post(KEYS)
    made.append(fleet.post(EVIDENCE, EVER))
    renewed = world.start("fleet", evidence_key="n" * 32)
    made.append(renewed.post(EVIDENCE, EVER))
    keys = [each["publicKey"] for each in renewed.get(KEYS)]
    assert keys == [each["publicKey"] for each in made[::-1]]
    files = [download(fleet, each) for each in made]
    assert (verify(files, *keys)[0], verify(files, *keys[:2])[0]) == (0, 1)
    unset = world.start("fleet", evidence_key="")
    assert "VEDETTE_EVIDENCE_KEY" in unset.refused(409, "POST", EVIDENCE, EVER)["error"]
    assert [each["current"] for each in unset.get(KEYS)] == [False] * 3


def test_it_needs_the_tier_pro_and_stays_in_the_organisation(world, fleet):
    made = fleet.post(EVIDENCE, EVER)
    org = world.account.post("/api/orgs", {"name": fresh(), "tier": "community"})["id"]
    other = fleet.using(world.key("admin", org_id=org))
    assert "tier pro" in other.refused(403, "POST", EVIDENCE, EVER)["error"]
    assert (other.get(EVIDENCE), fleet.get(EVIDENCE)) == ([], [made])
    for suffix in ("", "/html"):
        other.refused(404, "GET", f"{EVIDENCE}/{made['id']}{suffix}")


def test_the_share_of_members_with_two_factor_comes_from_account(world):
    org = sign_up(world).account.get("/api/org")["id"]
    world.account.patch(f"/api/orgs/{org}", {"tier": "pro"})
    world.settle()
    told = soon(lambda: read(world.fleet, EVER | {"org_id": org}))
    assert told["twoFactor"] == {"members": 1, "withTwoFactor": 0, "share": 0}


def test_markup_in_a_hostname_stays_text(fleet):
    enrol(fleet, hostname="<script>alert(1)</script>")
    page = fleet.send("GET", f"{EVIDENCE}/{fleet.post(EVIDENCE, EVER)['id']}/html")
    assert "&lt;script&gt;alert(1)" in page.text
    assert "<script" not in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'none'")


def test_the_command_makes_and_saves_a_report(world, org, tmp_path, verify):
    file, token = tmp_path / "saved", world.key("admin", org_id=org)
    env = {"VEDETTE_FLEET_URL": world.workers["fleet"][0].url, "VEDETTE_TOKEN": token}
    words = ["evidence", "create", str(file), "--from=2020-01-01", "--to=2021-01-01"]
    run = partial(CliRunner().invoke, main, words, env=env | {"VEDETTE_DIR": str(tmp_path)})
    assert (run().exit_code, run().exit_code) == (0, 1)
    assert verify([file.read_bytes()], world.fleet.get(KEYS)[0]["publicKey"])[0] == 0
