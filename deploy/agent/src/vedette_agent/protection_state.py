"""What the agent keeps on disk, so that a restart while fleet is away loses no protection."""

from collections.abc import Callable

from vedette_agent.addresses import addresses
from vedette_agent.policy import Plan
from vedette_agent.state import State
from vedette_schema.blocks import HostBlock
from vedette_schema.feeds import AgentUpdate
from vedette_schema.wire import Timestamp, Wire

FILE = "protection.json"


class Held(Wire):
    plan: Plan
    version: str | None = None
    listed: set[str] = set()
    ends: dict[str, Timestamp] = {}  # of the listed addresses that are fleet's blocks alone
    allowlist: list[str] = []
    manager: set[str] = set()
    protected: list[str] = []
    hosts: set[str] = set()
    known: set[str] = set()
    vouched: dict[str, float] = {}  # known here until then, though fleet may not have heard
    unblocked: dict[str, Timestamp] = {}  # those that have been carried out
    own_blocks: dict[str, HostBlock] = {}
    ended_blocks: list[HostBlock] = []  # until fleet has been told
    lost: bool = False  # and the host's own blocks have yet to be fetched from fleet

    def apply(self, update: AgentUpdate) -> set[str]:
        """Returns the addresses and ranges that the update lists."""
        added = addresses(update.iocs.ip_blocklist)
        removed = addresses(update.removed_iocs.ip_blocklist)
        if update.full:
            self.listed, self.ends, self.hosts, self.known = set(), {}, set(), set()
            self.protected = update.spared.protected
        self.listed -= removed
        self.listed |= added
        kept = {
            key: end for key, end in self.ends.items() if key not in added and key not in removed
        }
        self.ends = kept | update.ends
        self.hosts = self.hosts.difference(update.removed_spared.hosts).union(update.spared.hosts)
        self.known = self.known.difference(update.removed_spared.known).union(update.spared.known)
        self.version, self.allowlist = update.version, update.allowlist
        return added


class _Saved(Held):
    host_blocks: dict[str, float] = {}  # format 0.1: only when each block ends


def load(state: State, in_force: Callable[[], set[str]], now: float) -> Held:
    """With no usable file, what is `in_force` stays so until fleet has spoken."""
    remedy = "What was blocked stays so, and the rest comes from fleet."
    if (saved := state.load(FILE, _Saved, remedy)) is None:
        return Held(Plan(), listed=addresses(in_force()), lost=True)
    held = Held(**{name: getattr(saved, name) for name in Held.__struct_fields__})
    for address, end in saved.host_blocks.items():
        held.own_blocks[address] = HostBlock(
            value=address,
            reason="A rule of scope host",
            created_at=Timestamp.of(now),
            expires_at=Timestamp.of(min(max(end, 0), now + 1e10)),
            policy_version=held.plan.version,
        )
    if not held.protected:  # only a full update has them
        held.version = None
    # These go into the firewall's commands, so nothing but addresses may be among them.
    held.listed = addresses(held.listed)
    held.own_blocks = {
        key: each for key, each in held.own_blocks.items() if addresses([key]) == {key}
    }
    return held
