import json

from tests.support.samples import ago, block_rule, enrol, mistype, report, sign_in

TIGHTER = """
name: Tighter
rules:
  - type: block_ip
    config: {trigger: brute_force, scope: fleet, threshold: 2, duration: 1d}
"""


def test_a_preview_begins_with_who_would_be_locked_out(stack, run, tmp_path):
    world = stack.world
    block_rule(world.fleet, threshold=50)
    agent = enrol(world.fleet, hostname="web")
    report(agent, *[mistype("203.0.113.6")] * 2, *[mistype("203.0.113.5", "root")] * 2)
    report(agent, sign_in("203.0.113.6", "al\x1b[2Jice", timestamp=ago(world, seconds=-1)))
    (file := tmp_path / "policy.yaml").write_text(TIGHTER)

    result = run("policy", "preview", file, "--since", "1h")
    lines = [each.split() for each in result.stdout.splitlines()]
    assert (result.returncode, lines[0][0]) == (3, "WARNING:")
    assert lines[2][:5] == ["203.0.113.6", r"al\x1b[2Jice", "web", "1", "1"]
    assert "2 blocks of 2 addresses" in result.stdout
    assert "Beside the present policy: 2 newly blocked." in result.stdout
    shown = json.loads(run("policy", "preview", file, "--json").stdout)
    assert shown["totals"]["signedIn"] == 1
    assert "On 0 events" in run("policy", "preview", file, "--since", "2999-01-01").stdout
    file.write_text(f"{TIGHTER}tags: [wbe]\n")
    assert "No agent has all of these tags" in run("policy", "preview", file).stderr
    assert world.fleet.get("/api/blocks") == []


def test_ending_a_simulation_is_a_change(run, tmp_path):
    (file := tmp_path / "policy.yaml").write_text(TIGHTER + "    simulate: true\n")
    assert "Published" in run("policy", "apply", file).stdout
    assert "simulate: true" in run("policy", "show").stdout
    file.write_text(TIGHTER)
    assert "Published" in run("policy", "apply", file).stdout
