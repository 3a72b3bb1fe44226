"""An organisation's blocks and allowlist on fleet."""

from vedette_client.connection import Connection
from vedette_client.paths import segment
from vedette_schema.addresses import AddressStanding, UnblockRequest
from vedette_schema.blocks import Allowed, AllowedDetail, Block, BlockDetail, NewAllowance


class Blocks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self) -> list[Block]:
        return list(self._connection.get_all("/api/blocks", Block))

    def get(self, block_id: str) -> BlockDetail:
        return self._connection.get(f"/api/blocks/{segment(block_id)}", BlockDetail)

    def lift(self, block_id: str) -> None:
        self._connection.send("DELETE", f"/api/blocks/{segment(block_id)}", repeat="never")

    def why(self, address: str, *, org_id: str | None = None) -> AddressStanding:
        query = {"value": address, "org_id": org_id}
        return self._connection.get("/api/why", AddressStanding, query)

    def unblock(self, address: str, *, org_id: str | None = None) -> AddressStanding:
        request = UnblockRequest(address, org_id)
        return self._connection.post("/api/unblock", request, AddressStanding, repeat="harmless")

    def allow(self, entry: NewAllowance) -> AllowedDetail:
        return self._connection.post("/api/allowlist", entry, AllowedDetail, repeat="never")

    def allowlist(self, *, org_id: str | None = None) -> list[Allowed]:
        return list(self._connection.get_all("/api/allowlist", Allowed, {"org_id": org_id}))

    def disallow(self, entry_id: str) -> None:
        self._connection.send("DELETE", f"/api/allowlist/{segment(entry_id)}", repeat="never")
