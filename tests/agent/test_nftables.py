"""The real nft, in a user namespace, where large changes fail."""

import subprocess
import sys

import pytest

from tests.support.namespaces import namespace
from vedette_agent.blocking.enforcers import nftables
from vedette_agent.blocking.enforcers.nftables import Nftables

pytestmark = pytest.mark.slow
TABLE = "inet vedette_agent"
BLOCKED = {"203.0.113.5", "198.51.100.0/24", "2001:db8::5", "2001:db8:1::/48"}


@pytest.fixture
def inside(tmp_path, monkeypatch):
    """The only nft on the path acts in the namespace, never on this machine's firewall."""
    with namespace() as made:
        made.gated_nft(tmp_path / "bin")
        made.nft = lambda *words: subprocess.check_output([tmp_path / "bin/nft", *words], text=True)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        # The kernel's notices would be of this process's namespace, so the checks are on their own.
        monkeypatch.setattr(nftables, "_subscribe", lambda: None)
        yield made


def test_a_large_list_is_loaded_and_then_changed_by_element(inside):
    many = {f"2001:db8::{n // 60_000 + 1}:{n % 60_000:x}" for n in range(120_000)}
    many |= {f"2001:db8:{n + 1:x}::/48" for n in range(3000)}
    table = Nftables()
    table.apply(many | {"2001:db8:1:2::/64"})
    assert table.read() == many

    def handles():
        return inside.nft("--handle", f"list chain {TABLE} forward")

    changed = many - {"2001:db8::1:1", "2001:db8:1::/48"} | {"203.0.113.5", "2001:db8:1::/49"}
    before = handles()
    table.apply(changed)
    assert (table.read(), table.is_intact(), handles()) == (changed, True, before)


def test_a_change_alone_is_enough_even_where_ranges_nest(inside):
    table, blocked = Nftables(), BLOCKED | {"198.51.100.0/25"}
    table.apply(blocked)
    for changed, hidden in [
        ({"203.0.113.5", "203.0.113.6", "2001:db8::6"}, {"198.51.100.0/25"}),
        ({"198.51.100.0/24"}, set()),
        ({"198.51.0.0/16", "2001:db8:1::/48"}, {"198.51.100.0/25"}),
    ]:
        blocked ^= changed
        table.apply(blocked, changed)
        assert (table.read(), table.is_intact()) == (blocked - hidden, True)


# It runs in the namespace, to get the kernel's notices.
NOTICES = f"""
from unittest.mock import patch
from vedette_agent.blocking.enforcers import nftables
nftables.CHECK_SECONDS = 3600
table = nftables.Nftables()
table.apply({{"192.0.2.1"}})
assert table.is_intact()
with patch.object(nftables, "_nft", wraps=nftables._nft) as nft:
    table.apply({{"192.0.2.1", "192.0.2.2"}}, {{"192.0.2.2"}})
    assert table.is_intact() and nft.call_count == 1
nftables._nft("flush chain {TABLE} input")
table.apply({{"192.0.2.1"}}, {{"192.0.2.2"}})
assert not table.is_intact()
"""


def test_one_address_takes_one_command_and_hides_no_harm_done_meanwhile():
    with namespace() as made:
        done = made.run(sys.executable, "-c", NOTICES)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "harm",
    [
        "flush ruleset",
        f"flush table {TABLE}",
        f"flush chain {TABLE} forward",
        f"flush set {TABLE} ranges6",
        f"delete element {TABLE} blocked4 {{ 203.0.113.5 }}",
        f"insert rule {TABLE} input accept",
        f"add table {TABLE} {{ flags dormant; }}",
    ],
)
def test_harm_to_the_table_is_noticed_and_mended(inside, harm):
    table = Nftables()
    table.apply(BLOCKED)
    whole = inside.nft("list ruleset")
    inside.nft(harm)
    assert not table.is_intact()
    table.apply(BLOCKED)
    assert (table.is_intact(), inside.nft("list ruleset")) == (True, whole)


def test_the_table_of_release_0_1_is_taken_over_and_no_other_is_touched(inside):
    old = "set blocked4 { type ipv4_addr; flags interval; elements = { 192.0.2.0/24 }; }"
    inside.nft(f"table {TABLE} {{ {old}; }}; table inet vedette {{ {old}; }}")
    others, table = inside.nft("list table inet vedette"), Nftables()
    assert table.read() == {"192.0.2.0/24"}
    table.apply(BLOCKED)
    assert table.read() == BLOCKED
    table.remove()
    assert inside.nft("list ruleset") == others
