"""An organisation's blocks and allowlist on fleet."""

from collections.abc import Iterator

from vedette_client.connection import Routes, segment
from vedette_schema.addresses import AddressStanding, UnblockRequest
from vedette_schema.blocks import (
    Allowed,
    AllowedDetail,
    Block,
    BlockDetail,
    BlockScope,
    BlockStatus,
    NewAllowance,
    NewBlock,
)


class Blocks(Routes):
    def all(self) -> list[Block]:
        return list(self.find())

    def find(
        self,
        *,
        status: BlockStatus | None = None,
        simulated: bool | None = None,
        scope: BlockScope | None = None,
        value: str | None = None,
        agent_id: str | None = None,
        org_id: str | None = None,
    ) -> Iterator[Block]:
        """Newest first, fetching each page only when it is reached."""
        query = {
            "status": status,
            "simulated": simulated,
            "scope": scope,
            "value": value,
            "agentId": agent_id,
            "org_id": org_id,
        }
        return self._api.get_all("/api/blocks", Block, query)

    def add(self, block: NewBlock) -> BlockDetail:
        """One that must not be blocked comes back `withheld`."""
        return self._api.post("/api/blocks", block, BlockDetail, repeat="keyed")

    def get(self, block_id: str) -> BlockDetail:
        return self._api.get(f"/api/blocks/{segment(block_id)}", BlockDetail)

    def lift(self, block_id: str) -> None:
        self._api.delete(f"/api/blocks/{segment(block_id)}")

    def why(self, address: str, *, org_id: str | None = None) -> AddressStanding:
        query = {"value": address, "org_id": org_id}
        return self._api.get("/api/why", AddressStanding, query)

    def unblock(self, address: str, *, org_id: str | None = None) -> AddressStanding:
        request = UnblockRequest(address, org_id)
        return self._api.post("/api/unblock", request, AddressStanding, repeat="harmless")

    def allow(self, entry: NewAllowance) -> AllowedDetail:
        return self._api.post("/api/allowlist", entry, AllowedDetail, repeat="never")

    def allowlist(self, *, org_id: str | None = None) -> list[Allowed]:
        return list(self._api.get_all("/api/allowlist", Allowed, {"org_id": org_id}))

    def disallow(self, entry_id: str) -> None:
        self._api.delete(f"/api/allowlist/{segment(entry_id)}")
