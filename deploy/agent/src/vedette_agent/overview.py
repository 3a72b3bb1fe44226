"""What the running agent leaves in its folder for `vedette-agent status`."""

from vedette_agent.logs.watcher import LogStatus
from vedette_schema.actions import ActionReport
from vedette_schema.blocks import HostBlock
from vedette_schema.fleet import Capabilities
from vedette_schema.wire import Timestamp, Wire

FILE = "status.json"
MAX_BLOCKS = 20


class Overview(Wire, kw_only=True):
    agent_id: str | None
    hostname: str
    fleet_url: str
    last_contact: Timestamp | None
    policy_version: str | None
    host_rules: list[str]
    responses: int
    logs: list[LogStatus]
    folders: list[str]
    capabilities: Capabilities
    enforcing: bool
    listed: int
    own_blocks: int
    newest_blocks: list[HostBlock]
    actions: list[ActionReport]
    spooled: int
    problems: list[str]
