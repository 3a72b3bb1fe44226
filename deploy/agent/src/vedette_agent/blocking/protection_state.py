"""What the agent keeps on disk, so that a restart while fleet is away loses no protection."""

from vedette_agent.addresses import addresses
from vedette_agent.policy import Plan
from vedette_schema.blocks import HostBlock
from vedette_schema.feeds import AgentUpdate
from vedette_schema.thresholds import Term
from vedette_schema.wire import Timestamp, Wire


class ProtectionState(Wire):
    plan: Plan
    version: str | None = None
    bundle_version: str | None = None  # of the last update that had anything for the bundle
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
        """Returns the addresses and ranges that the update lists or removes."""
        added = addresses(update.iocs.ip_blocklist)
        removed = addresses(update.removed_iocs.ip_blocklist)
        if update.full:
            self.listed, self.ends, self.hosts, self.known = set(), {}, set(), set()
            self.protected = update.spared.protected
        self.listed -= removed
        self.listed |= added
        for value in self.ends.keys() & (added | removed):
            del self.ends[value]
        self.ends |= update.ends
        self.hosts = self.hosts.difference(update.removed_spared.hosts).union(update.spared.hosts)
        self.known = self.known.difference(update.removed_spared.known).union(update.spared.known)
        self.version, self.allowlist = update.version, update.allowlist
        return added | removed
