"""What the agent keeps on disk, so that a restart while fleet is away loses no protection."""

from collections.abc import Callable

from vedette_agent.addresses import addresses
from vedette_agent.policy import Plan
from vedette_agent.state import State
from vedette_schema.blocks import HostBlock
from vedette_schema.feeds import AgentUpdate
from vedette_schema.thresholds import Term
from vedette_schema.wire import Timestamp, Wire

FILE = "protection.json"


class ProtectionState(Wire):
    plan: Plan
    version: str | None = None
    listed: set[str] = set()
    ends: dict[str, Timestamp] = {}  # expiry of the values that only a block of fleet's lists
    allowlist: list[str] = []
    manager: set[str] = set()  # fleet's own addresses
    protected: list[str] = []
    hosts: set[str] = set()
    known: set[str] = set()
    vouched: dict[str, float] = {}  # signed in on this host, so known until that time
    unblocked: dict[str, Timestamp] = {}  # unblockings that have been carried out here
    own_blocks: dict[str, HostBlock] = {}
    served: dict[str, Term] = {}  # each attacker's last block, for the rules on repeat offenders
    ended_blocks: list[HostBlock] = []  # until fleet has been told
    lost: bool = False  # the file was unusable, so `own_blocks` must be fetched from fleet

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


class _Saved(ProtectionState):
    host_blocks: dict[str, float] = {}  # release 0.1 stored only when each block ends


def load(folder: State, in_force: Callable[[], set[str]], now: float) -> ProtectionState:
    """With no usable file, keep blocking what is `in_force` until fleet sends an update."""
    remedy = "What was blocked stays so, and the rest comes from fleet."
    if (saved := folder.load(FILE, _Saved, remedy)) is None:
        return ProtectionState(Plan(), listed=addresses(in_force()), lost=True)
    state = ProtectionState(
        **{name: getattr(saved, name) for name in ProtectionState.__struct_fields__}
    )
    for address, end in saved.host_blocks.items():
        state.own_blocks[address] = HostBlock(
            value=address,
            reason="A rule of scope host",
            created_at=Timestamp.of(now),
            expires_at=Timestamp.of(min(max(end, 0), now + 1e10)),
            policy_version=state.plan.version,
        )
    if not state.protected:  # only a full update brings them, so ask for one
        state.version = None
    # These go into the firewall's commands, so nothing but addresses may be among them.
    state.listed = addresses(state.listed)
    state.own_blocks = {
        key: each for key, each in state.own_blocks.items() if addresses([key]) == {key}
    }
    return state
