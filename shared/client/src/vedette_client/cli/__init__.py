"""The command `vedette`. Each verb is a module, imported only when it is needed."""

from importlib.metadata import entry_points
from pkgutil import resolve_name

import click

VERBS = {
    "actions": "vedette_client.cli.actions:actions",
    "agents": "vedette_client.cli.agents:agents",
    "airgap": "vedette_client.cli.airgap:airgap",
    "allow": "vedette_client.cli.allow:allow",
    "approvals": "vedette_client.cli.approvals:approvals",
    "block": "vedette_client.cli.blocks:block",
    "blocks": "vedette_client.cli.blocks:blocks",
    "channels": "vedette_client.cli.channels:channels",
    "completion": "vedette_client.cli.completion:completion",
    "evidence": "vedette_client.cli.evidence:evidence",
    "exposures": "vedette_client.cli.exposures:exposures",
    "import": "vedette_client.cli.import_:import_",
    "imports": "vedette_client.cli.imports:imports",
    "keys": "vedette_client.cli.keys:keys",
    "lookup": "vedette_client.cli.lookup:lookup",
    "note": "vedette_client.cli.annotations:note",
    "policy": "vedette_client.cli.policy:policy",
    "retract": "vedette_client.cli.retract:retract",
    "rules": "vedette_client.cli.rules:rules",
    "scan": "vedette_client.cli.scan:scan",
    "search": "vedette_client.cli.search:search",
    "status": "vedette_client.cli.status:status",
    "subscribe": "vedette_client.cli.subscribe:subscribe",
    "subscriptions": "vedette_client.cli.subscribe:subscriptions",
    "tag": "vedette_client.cli.annotations:tag",
    "threats": "vedette_client.cli.threats:threats",
    "trap": "vedette_client.cli.trap:trap",
    "unblock": "vedette_client.cli.unblock:unblock",
    "why": "vedette_client.cli.why:why",
}


class LazyGroup(click.Group):
    """This package's verbs, and those that others add to the entry points `vedette.commands`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_verbs())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = _verbs().get(cmd_name)
        if target is None:
            return None
        command: click.Command = resolve_name(target)
        return command


def _verbs() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="vedette.commands")} | VERBS


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Vedette turns an attack on one machine into protection for all of them."""
