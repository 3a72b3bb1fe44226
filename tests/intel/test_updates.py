from tests.support.mirrors import UpdateMirror, blocklists
from tests.support.samples import enrol, fresh, submit, threat

UPDATE = "/api/feeds/agent-update"


def test_a_changed_cut_or_an_unknown_version_brings_everything(alone):
    intel, agent = alone.intel, UpdateMirror()
    submit(intel, threat("198.51.100.0"))
    assert agent.sync(intel)["full"] is True
    submit(intel, threat("198.51.100.0/30"))
    assert agent.sync(intel)["full"] is False
    intel.post("/api/allowlist", {"value": "198.51.100.1", "reason": "ours"})
    assert agent.sync(intel)["full"] is True
    intel.post("/api/retractions", {"value": "198.51.100.0", "reason": "it stays, as a piece"})
    assert agent.sync(intel)["full"] is False
    assert agent.held == blocklists(intel) == {"198.51.100.0", "198.51.100.2/31"}
    for version in ("v20200101.5", "v99999999.1", "v20261301.1", "anything"):
        assert intel.get(UPDATE, currentVersion=version)["full"] is True


def test_another_organisations_agent_or_a_removed_one_is_refused(world, intel):
    org = fresh("org")
    own, foreign = enrol(world.fleet, org_id=org), enrol(world.fleet)
    reader = intel.using(world.key("feed", org_id=org))
    world.settle()
    reader.get(UPDATE, agentId=own.id)
    reader.refused(403, "GET", UPDATE, agentId=foreign.id)
    world.fleet.delete(own.path)
    world.settle()
    reader.refused(403, "GET", UPDATE, agentId=own.id)
