from pathlib import Path

LOG = Path(__file__).with_name("telnet-marker.json")


def test_a_cowrie_log_gives_one_campaign_of_the_bots_that_share_a_marker(stack, run):
    """Of the six other attackers, three use random markers and three only run uname."""
    assert run("trap", "cowrie", LOG, "--state", "state.db").returncode == 0

    intel = stack.world.intel
    (campaign,) = intel.get("/api/campaigns")
    members = {row["value"] for row in intel.get("/api/iocs", campaign=campaign["id"])}
    assert members == {f"203.0.113.{n}" for n in range(151, 155)}
