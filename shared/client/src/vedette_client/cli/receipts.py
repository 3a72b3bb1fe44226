"""Printing a receipt."""

from vedette_client.cli.output import print_table, say
from vedette_schema.blocks import Receipt


def print_receipt(change: str, receipt: Receipt) -> None:
    """How many agents enforce the change, and each of the others with its reason."""
    say(f"{change} is enforced on {receipt.confirmed:,} of {receipt.total:,} agents.")
    groups = {
        "not enforcing": receipt.not_enforcing,
        "spared": receipt.spared,
        "waiting": receipt.waiting,
    }
    if rows := [
        (agent.hostname, state, agent.reason) for state, group in groups.items() for agent in group
    ]:
        print_table(("Host", "State", "Reason"), rows)
    if (unshown := receipt.total - receipt.confirmed - len(rows)) > 0:
        say(f"Agents not shown: {unshown:,}")
