from vedette_local.demo import agents, history
from vedette_schema.account import NewKey
from vedette_schema.fleet import Registration


def get(stack, service, path, **query):
    with stack.client(service) as client:
        return client.get(path, params=query).raise_for_status().json()["data"]


def test_the_demo_plays_twice_and_leaves_real_agents_alone(run, stack, vedette):
    real = vedette.fleet.register(Registration("web-1", "linux", "1.0.0", tags=["demo"]))

    first = run("demo")
    sightings = vedette.intel.lookup(history.LURES[0]).sightings
    second = run("demo")

    for done in (first, second):
        assert done.returncode == 0, done.stderr
        assert "blocked on 5 of 5." in done.stdout
        assert "lifted on 4 of 5; waiting for demo-build.example." in done.stdout
        assert "lifted on 5 of 5." in done.stdout
    assert vedette.intel.lookup(history.LURES[0]).sightings == sightings > 0
    hostnames = [agent["hostname"] for agent in get(stack, "fleet", "/api/agents")]
    assert sorted(hostnames) == sorted([*agents.HOSTNAMES, "web-1"])
    assert get(stack, "fleet", f"/api/policy/agent/{real.id}")["rules"] == []
    assert get(stack, "fleet", "/api/blocks", org_id=real.org_id) == []
    assert {each["origin"] for each in get(stack, "intel", "/api/campaigns")} == {"named", "found"}
    assert all(value.startswith("198.51.100.") for value in vedette.intel.blocklist())
    assert all(value.endswith(".example") for value in vedette.intel.blocklist("domain"))


def test_the_demo_needs_an_operator(run, vedette):
    key = vedette.account.create_key(NewKey("An analyst", "analyst"))

    done = run("demo", VEDETTE_TOKEN=key.key)

    assert done.returncode == 1
    assert "VEDETTE_TOKEN" in done.stderr
