from vedette_agent.policy import HostRule, Plan
from vedette_agent.protection import Protection
from vedette_schema.feeds import AgentConfig, AgentUpdate, Blocklists

ATTACKER = "203.0.113.5"


def update(version, listed=(), removed=(), allowlist=()):
    lists = [Blocklists(list(values), [], []) for values in (listed, removed)]
    return AgentUpdate(version, False, {}, *lists, AgentConfig(60, "info"), None, list(allowlist))


def protect(folder):
    history = []
    protection = Protection(folder / "held", [history.append], [])
    protection.apply_plan(Plan("1", [HostRule(2, 10, 100, False)]))

    def blocked(now):
        protection.enforce(now)
        return history[-1]

    return protection, blocked


def test_a_host_block_keeps_to_its_window_and_duration_across_a_restart(tmp_path):
    protection, blocked = protect(tmp_path)
    for address, now in [(ATTACKER, 0), (ATTACKER, 11), ("10.0.0.1", 11), ("10.0.0.1", 11)]:
        protection.count_failure(address, now)
    assert blocked(11) == []
    protection.count_failure(ATTACKER, 12)
    assert blocked(12) == [ATTACKER]
    _, blocked = protect(tmp_path)
    assert blocked(111) == [ATTACKER]
    assert blocked(112) == []


def test_the_allowlist_lifts_and_prevents_host_blocks(tmp_path):
    protection, blocked = protect(tmp_path)
    for version in "12":
        protection.count_failure(ATTACKER, 0)
        protection.count_failure(ATTACKER, 0)
        assert blocked(0) == ([ATTACKER] if version == "1" else [])
        protection.apply_update(update(version, allowlist=["203.0.113.0/24", "a.example"]))
        assert blocked(0) == []


def test_the_manager_is_cut_out_of_every_block(tmp_path):
    protection, blocked = protect(tmp_path)
    protection.set_manager({"192.0.2.1"})
    protection.apply_update(update("1", ["192.0.2.0/30", "192.0.2.1", "127.0.0.1", ATTACKER]))
    protection.apply_update(update("2", removed=[ATTACKER]))
    assert blocked(0) == ["192.0.2.0", "192.0.2.2/31"]


def test_a_version_that_was_not_enforced_is_not_confirmed(tmp_path):
    def broken(_):
        raise OSError("no nft")

    protection = Protection(tmp_path / "held", [broken], [])
    protection.apply_update(update("1", [ATTACKER]))
    protection.enforce(0)
    assert protection.enforced_version is None
    assert protection.problems == ["cannot enforce blocks: no nft"]
