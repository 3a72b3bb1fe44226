import json
import random
from types import SimpleNamespace

import pytest

from vedette_agent.blocking import state_store
from vedette_agent.blocking.enforcement import Enforcement
from vedette_agent.blocking.enforcers.block_file import BlockFile
from vedette_agent.blocking.protection import Protection
from vedette_agent.blocking.state_store import JOURNAL, SNAPSHOT, StateStore
from vedette_agent.policy import Plan
from vedette_schema.blocks import BlockCreated, HostBlock
from vedette_schema.feeds import AgentConfig, AgentUpdate, Blocklists, Spared
from vedette_schema.fleet import AgentEvent
from vedette_schema.thresholds import BlockRule
from vedette_schema.wire import Timestamp

ATTACKER = "203.0.113.5"


class Guard:
    """Under the rule that two failures in ten seconds block for a hundred."""

    def __init__(self, state, now=0, never=(), in_force=(), private=False, **options):
        self.clock = SimpleNamespace(now=now)
        self.protection = Protection(
            state, lambda: set(in_force), never, clock=lambda: self.clock.now, **options
        )
        self.protection.apply_plan(Plan("1", [BlockRule(2, 10, 100, private)]))
        self.versions = iter(range(1, 999))

    def update(self, listed=(), removed=(), full=False, **more):
        lists = [Blocklists(list(values), [], []) for values in (listed, removed)]
        version, config = str(next(self.versions)), AgentConfig(60, "info")
        self.protection.apply_update(AgentUpdate(version, full, {}, *lists, config, **more))

    def fail(self, address=ATTACKER, times=1, user="root", at=None, kind="brute_force"):
        at = Timestamp.of(self.clock.now if at is None else at)
        for _ in range(times):
            self.protection.count(AgentEvent(kind, "low", {"sourceIp": address, "user": user}, at))

    def sign_in(self, user="root", service="ssh"):
        details = {"clientIp": ATTACKER, "user": user, "service": service}
        self.protection.count(AgentEvent("sign_in", "low", details, Timestamp.of(self.clock.now)))

    def blocked(self, now=None):
        self.clock.now = self.clock.now if now is None else now
        if wanted := self.protection.wanted():
            self._blocked = sorted(wanted.blocked)
        self.protection.save()
        return self._blocked


def test_an_announced_block_holds_until_it_ends_or_an_update_decides(state):
    guard, lifted, brief = Guard(state, never=["192.0.2.1"]), "203.0.113.6", "203.0.113.7"
    guard.update(full=True, allowlist=[spared := "192.0.2.2"])
    for value in (ATTACKER, lifted, "192.0.2.1", spared, "198.51.100.0/24", "1 }; flush"):
        guard.protection.announce(BlockCreated("block", value, None))
    guard.protection.announce(BlockCreated("block", brief, Timestamp.of(10)))
    assert guard.blocked(9) == [ATTACKER, lifted, brief]
    assert guard.blocked(10) == [ATTACKER, lifted]

    guard.update([ATTACKER], allowlist=[spared])
    assert guard.blocked() == [ATTACKER, lifted]
    guard.protection.forget_announced(guard.protection.announced())
    assert guard.blocked() == [ATTACKER]
    guard.update(removed=[ATTACKER])
    assert guard.blocked() == []


def test_a_host_block_keeps_to_its_window_and_duration_across_a_restart(state):
    guard = Guard(state)
    guard.fail()
    guard.clock.now = 11
    guard.fail()
    guard.fail("10.0.0.1", 2)
    assert guard.blocked(12) == []
    guard.fail()
    assert guard.blocked() == [ATTACKER]
    guard = Guard(state)
    assert guard.blocked(111) == [ATTACKER]
    assert guard.blocked(112) == []


def test_each_rule_counts_the_events_of_its_own_trigger(state):
    guard = Guard(state)
    rules = [BlockRule(2, 10, 100, False), BlockRule(3, 10, 100, False, trigger="web_attack")]
    guard.protection.apply_plan(Plan("2", rules))
    guard.fail()
    guard.fail(times=2, kind="web_attack")
    guard.fail(times=9, kind="blocklist_hit")
    assert guard.blocked() == []
    guard.fail(kind="web_attack")
    assert guard.blocked() == [ATTACKER]


def test_a_sign_in_to_mail_clears_its_failures_and_vouches_for_nothing(state):
    guard = Guard(state)
    guard.fail()
    guard.sign_in(service="imap")
    guard.fail()
    assert guard.blocked() == []
    guard.fail()
    assert guard.blocked() == [ATTACKER]


def test_a_response_blocks_at_once_but_spares_what_rules_spare(state):
    guard = Guard(state, never=["198.51.100.1"])
    guard.update(full=True, spared=Spared(protected=["8.8.8.8"], known=["198.51.100.2"]))
    spared = ["198.51.100.1", "198.51.100.2", "8.8.8.8", "10.0.0.1"]

    assert all(guard.protection.block(each, "A response", 50) for each in spared)
    assert guard.protection.block(ATTACKER, "A response", 50) is None
    assert (guard.blocked(49), guard.blocked(50)) == ([ATTACKER], [])


def test_a_backlog_is_no_burst(state):
    guard = Guard(state, now=1000)
    for at in range(0, 1001, 20):
        guard.fail(at=at)
    assert guard.blocked() == []


def test_a_success_clears_that_users_failures_and_no_others(state):
    guard = Guard(state, vouches=False)
    for _ in range(3):
        guard.fail(user="alice")
        guard.sign_in("alice")
    guard.fail(user="root")
    guard.sign_in("alice")
    assert guard.blocked() == []
    guard.fail(user="alice")
    assert guard.blocked() == [ATTACKER]


@pytest.mark.parametrize(
    "learn", [Guard.sign_in, lambda guard: guard.update(spared=Spared(known=[ATTACKER]))]
)
def test_a_known_address_needs_ten_times_the_threshold(state, learn):
    guard = Guard(state)
    learn(guard)
    guard.fail(times=19)
    assert guard.blocked() == []
    guard.fail()
    assert guard.blocked() == [ATTACKER]


def test_a_success_from_a_listed_address_does_not_make_it_known(state):
    guard = Guard(state)
    guard.update(["203.0.113.0/24"])
    guard.sign_in()
    guard.update(removed=["203.0.113.0/24"])
    guard.fail(times=2)
    assert guard.blocked() == [ATTACKER]


@pytest.mark.parametrize(
    "spare",
    [
        {"allowlist": ["203.0.113.0/24", "a.example"]},
        {"spared": Spared(hosts=["203.0.113.0/24"])},
        {"spared": Spared(protected=["203.0.113.0/24"]), "full": True},
    ],
)
def test_what_fleet_spares_lifts_and_prevents_host_blocks(state, spare):
    guard = Guard(state)
    guard.fail(times=2)
    assert guard.blocked() == [ATTACKER]
    guard.update(**spare)
    assert guard.blocked() == []
    guard.fail(times=2)
    assert guard.blocked() == []
    (ended,) = guard.protection.unreported_blocks()
    assert (ended.value, ended.outcome) == (ATTACKER, "The address is now spared.")


def test_include_private_does_not_reach_the_other_special_ranges(state):
    guard = Guard(state, private=True)
    for address in ("10.0.0.1", "169.254.1.1", "fe80::1"):
        guard.fail(address, 2)
    assert guard.blocked() == ["10.0.0.1"]


def test_fleet_and_the_hosts_own_addresses_are_cut_out_of_every_block(state):
    guard = Guard(state, never=["198.51.100.1"])
    guard.protection.set_addresses({"2001:db8::1"}, {"192.0.2.1"})
    guard.update(
        ["192.0.2.0/30", "192.0.2.1", "127.0.0.1", "2001:db8::/127", "198.51.100.1", ATTACKER]
    )
    guard.update(removed=[ATTACKER])
    assert guard.blocked() == ["192.0.2.0", "192.0.2.2/31", "2001:db8::"]


def test_fleets_blocks_end_on_time_by_fleets_clock_with_no_word_from_it(state):
    guard = Guard(state)
    guard.update([ATTACKER, "203.0.113.6"], ends={ATTACKER: Timestamp.of(50)})
    assert guard.blocked(49) == [ATTACKER, "203.0.113.6"]
    guard = Guard(state)
    assert guard.blocked(50) == ["203.0.113.6"]
    guard.protection.set_fleet_time(20)
    assert guard.blocked() == [ATTACKER, "203.0.113.6"]


def test_an_unblocking_is_carried_out_once(state):
    guard, unblocked = Guard(state), {ATTACKER: Timestamp.of(1)}
    for expected in ([], [ATTACKER]):
        guard.fail(times=2)
        guard.update(full=True, unblocked=unblocked)
        assert guard.blocked() == expected


def test_a_host_block_ends_when_the_address_turns_out_to_have_been_known(state):
    guard = Guard(state)
    guard.fail(times=2)
    guard.update(spared=Spared(known=[ATTACKER]))
    assert guard.blocked() == []


def test_a_hosts_block_of_a_64_ends_when_an_address_in_it_turns_out_to_have_been_known(state):
    guard, subnet = Guard(state), "2001:db8::/64"
    block = HostBlock(value=subnet, reason="A rule", created_at=Timestamp.of(0))
    guard.protection.recover_blocks([block])
    guard.update(spared=Spared(known=["2001:db8:1::1"]))
    assert guard.blocked() == [subnet]
    guard.update(spared=Spared(known=["2001:db8::1"]))
    assert guard.blocked() == []


def test_an_unblocking_does_not_end_a_block_for_a_later_attack(state):
    guard = Guard(state, now=900)
    guard.fail(times=2)
    guard.update(full=True, unblocked={ATTACKER: Timestamp.of(10)})
    assert guard.blocked() == [ATTACKER]


def test_a_sign_in_that_fleet_does_not_confirm_vouches_no_longer(state):
    guard = Guard(state)
    guard.sign_in()
    guard.protection.note_sign_ins_delivered([ATTACKER])
    guard.clock.now = 300
    guard.fail(times=2)
    assert guard.blocked() == [ATTACKER]


def test_each_host_block_is_reported_until_fleet_has_it(state):
    guard = Guard(state)
    guard.fail(times=2)
    (made,) = sent = guard.protection.unreported_blocks()
    guard.protection.apply_plan(Plan())
    guard.protection.note_reported(sent)
    (ended,) = sent = guard.protection.unreported_blocks()
    assert (ended.created_at, made.outcome, bool(ended.outcome)) == (made.created_at, None, True)
    guard.protection.note_reported(sent)
    assert guard.protection.unreported_blocks() == []


@pytest.mark.parametrize("text", ["", "{", "[]", '{"plan": 7}', "\0" * 99, "[" * 99_999])
def test_with_a_damaged_file_what_is_in_force_stays_so(state, health, text):
    (state.folder / "protection.json").write_text(text)
    guard = Guard(state, in_force=[ATTACKER, "} flush ruleset"])
    assert (guard.blocked(), guard.protection.version) == ([ATTACKER], None)
    (problem,) = health.problems("state").values()
    assert problem.startswith("protection.json was damaged")


def test_change_by_change_ends_where_a_fresh_start_does(state, health, monkeypatch):
    monkeypatch.setattr(state_store, "MAX_JOURNAL_BYTES", 5000)
    chance, guard, file = random.Random(1), Guard(state), state.folder / "blocked.txt"
    enforcement = Enforcement([BlockFile(file)], health, lambda: None)
    singles = [f"203.0.113.{n}" for n in (1, 2, 10, 11, 100)] + ["2001:db8::1"]
    values = [*singles, "203.0.113.0/30", "203.0.113.2/31", "203.0.113.0/24"]
    spared, allowlist = {"protected": ["8.8.8.8"]}, []
    guard.update(full=True, spared=Spared(**spared))
    for step in range(300):
        guard.clock.now += 10
        if step % 20 == 0:
            allowlist = chance.sample(singles, 1)
        for _ in range(chance.randrange(3)):
            listed = chance.sample(values, 2)
            guard.update(
                listed,
                chance.sample(values, 3),
                full=chance.random() < 0.03,
                ends={listed[0]: Timestamp.of(guard.clock.now + 25)},
                allowlist=allowlist,
                spared=Spared(**spared, hosts=chance.sample(singles, 1)),
                removed_spared=Spared(hosts=chance.sample(singles, 4)),
            )
        guard.fail(chance.choice(singles), 2)
        enforcement.tick(guard.protection)

        assert StateStore(state).load(set, 0) == guard.protection._state
        fresh = Protection(state, set, [], clock=lambda: guard.clock.now)
        assert file.read_text().splitlines() == sorted(fresh.wanted().blocked)
        assert guard.protection.listed(singles) == fresh.listed(singles)
    assert health.all_problems() == []


@pytest.fixture
def journal(state):
    """Of two lines, which list ATTACKER and then 203.0.113.6."""
    guard = Guard(state)
    many = [f"2001:db8::{n + 1:x}" for n in range(1000)]
    guard.update(many, full=True, spared=Spared(protected=["8.8.8.8"]))
    guard.blocked()
    snapshot = (state.folder / SNAPSHOT).read_bytes()
    for address in (ATTACKER, "203.0.113.6"):
        guard.update([address])
        guard.blocked()
    assert (state.folder / SNAPSHOT).read_bytes() == snapshot
    return state.folder / JOURNAL


def test_a_small_change_is_a_small_private_write(state, journal):
    assert (journal.stat().st_size < 400, journal.stat().st_mode & 0o777) == (True, 0o600)
    assert Guard(state).blocked()[1000:] == [ATTACKER, "203.0.113.6"]


def test_a_write_that_a_crash_cut_short_is_fetched_again(state, health, journal):
    journal.write_bytes(journal.read_bytes()[:-9])
    guard = Guard(state)
    assert (guard.blocked()[1000:], guard.protection.version) == ([ATTACKER], "2")
    assert health.all_problems() == []


def test_the_journal_of_an_earlier_snapshot_is_ignored(state, journal):
    earlier, guard = journal.read_bytes(), Guard(state)
    guard.update(full=True)
    guard.blocked()
    journal.write_bytes(earlier)
    assert Guard(state).blocked() == []


def test_with_a_damaged_journal_what_is_in_force_stays_so(state, health, journal):
    journal.write_bytes(b"\xff" + journal.read_bytes())
    guard = Guard(state, in_force=[ATTACKER, "} flush ruleset"])
    assert guard.blocked() == [ATTACKER]
    assert (guard.protection.version, guard.protection.needs_recovery) == (None, True)
    assert health.all_problems()[0].startswith(f"{JOURNAL} was damaged")


@pytest.mark.parametrize("name", [SNAPSHOT, JOURNAL])
def test_a_file_that_is_deleted_is_made_good_at_the_next_change(state, name):
    guard = Guard(state)
    for address in (ATTACKER, "203.0.113.6", "203.0.113.7"):
        (state.folder / name).unlink(missing_ok=True)
        guard.update([address])
        guard.blocked()
    assert Guard(state).blocked() == [ATTACKER, "203.0.113.6", "203.0.113.7"]


def test_the_file_of_release_0_1_opens_whole(state, health):
    rule = {"threshold": 2, "window": 10, "duration": 100, "includePrivate": False}
    old = {"plan": {"version": "v1", "rules": [rule], "problems": []}, "version": "v20260101.1"}
    old |= {"listed": ["192.0.2.0/31"], "allowlist": [], "manager": ["192.0.2.1"]}
    (state.folder / "protection.json").write_text(
        json.dumps(old | {"hostBlocks": {ATTACKER: 60.5}})
    )
    assert Guard(state).blocked() == ["192.0.2.0", ATTACKER]
    guard = Guard(state)
    assert [each.value for each in guard.protection.unreported_blocks()] == [ATTACKER]
    assert (guard.blocked(61), health.problems("state")) == (["192.0.2.0"], {})


def test_an_ipv6_attacker_is_blocked_by_its_64_unless_that_holds_a_spared_address(state):
    guard = Guard(state, never=["2001:db8:2::1"])
    guard.update(spared=Spared(known=["2001:db8:3::1"]))
    for network in (1, 2, 3, 4):
        guard.fail(f"2001:db8:{network}::7")
        guard.fail(f"2001:db8:{network}::8")
    guard.fail("2001:db8:3::8")
    assert guard.blocked() == ["2001:db8:1::/64", "2001:db8:3::8", "2001:db8:4::/64"]
    guard.update(
        unblocked={"2001:db8:1::9": Timestamp.of(0)}, spared=Spared(known=["2001:db8:4::1"])
    )
    assert guard.blocked() == ["2001:db8:3::8"]


def test_a_repeat_offender_is_remembered_across_a_restart(state):
    plan, lengths = Plan("1", [BlockRule(2, 10, 100, False, max_duration=300)]), []
    for now in (0, 1000, 2000, 3000):
        guard = Guard(state, now)
        guard.protection.apply_plan(plan)
        guard.blocked()
        guard.fail(times=2)
        (block,) = guard.protection.blocks()[1]
        lengths.append((block.expires_at - block.created_at).seconds)
        guard.blocked()
    assert lengths == [100, 200, 300, 300]
