import json

from tests.client.tables import table
from vedette_schema.actions import ActionReport
from vedette_schema.fleet import Registration
from vedette_schema.wire import EPOCH


def test_actions_are_listed_renewed_and_undone(run, vedette):
    agent = vedette.fleet.register(Registration("web-1", "linux", "1"))
    isolation = ActionReport(id="a", action="isolate_host", status="active", at=EPOCH)
    kill = ActionReport(id="b", action="kill_process", status="failed", at=EPOCH, reason="\x1b[2J")
    vedette.fleet.send_actions(agent.id, [isolation, kill])

    active = json.loads(run("actions", "--status", "active", "--json").stdout)["id"]
    (failed,) = table(run("actions", "--action", "kill_process")).values()
    assert failed["Reason"] == r"\x1b[2J"
    assert (
        json.loads(run("actions", "renew", active, "2h", "--json").stdout)["orderKind"] == "renew"
    )
    assert table(run("actions", "undo", active))[active]["Waiting"] == "undo"
    assert [each.kind for each in vedette.fleet.heartbeat(agent.id).orders] == ["undo"]
    refused = run("actions", "undo", failed["Id"])
    assert (refused.returncode, "not in force" in refused.stderr) == (1, True)
