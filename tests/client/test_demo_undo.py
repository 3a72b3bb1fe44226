from tests.support.api import soon_passes
from vedette_local.demo import history, organisation
from vedette_schema.fleet import AgentEvent, Registration
from vedette_schema.intel import Retraction, Threat

VIEWS = {
    "intel": (
        "stats",
        "iocs",
        "campaigns",
        "campaigns/stats",
        "query/timeseries",
        "query/geo",
        "query/trends",
        "query/mitre-heatmap",
    ),
    "fleet": ("agents", "policy", "blocks", "exposures", "threats", "threats/summary"),
}


def everything(stack, vedette):
    seen = {kind: vedette.intel.blocklist(kind) for kind in ("ip", "domain", "url")}
    for service, paths in VIEWS.items():
        with stack.client(service) as client:
            for path in paths:
                seen[path] = client.get(f"/api/{path}").raise_for_status().json()["data"]
    del seen["stats"]["updatedAt"]  # the time of the request
    return seen


def test_undoing_the_demo_leaves_everything_as_it_was_before(run, stack, vedette):
    def play(*flags):
        done = run("demo", *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def is_as_before():
        assert everything(stack, vedette) == before

    # A real report of an address that the demo reports too.
    real = Threat("ip", history.ATTACKERS[0], "real", "scanner", metadata={"country": "NZ"})
    vedette.intel.submit([real])
    agent = vedette.fleet.register(Registration("web-1", "linux", "1.0.0"))
    vedette.fleet.send_events(agent.id, [AgentEvent("port_scan", "low", {})])
    assert "nothing to remove" in play("--undo")
    before = everything(stack, vedette)

    play()
    play("--undo")
    soon_passes(is_as_before)
    play("--undo")

    assert "A month of history" in play()
    # With its evidence retracted by hand, only the audit log still names the demo's key.
    [piece] = vedette.intel.lookup(history.LAST, explain=True).explanation.evidence
    assert piece.org_id == organisation.ID
    vedette.intel.retract(Retraction("By hand", reporter=piece.reporter))
    play("--undo")
    soon_passes(is_as_before)
