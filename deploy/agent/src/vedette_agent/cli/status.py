"""The command vedette-agent status."""

import time
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from vedette_agent import overview
from vedette_agent.cli import options
from vedette_agent.health import cause
from vedette_agent.overview import Overview
from vedette_agent.state import is_claimed
from vedette_schema import wire

_FAMILIES = {"sigma": "Sigma", "yara": "YARA", "atr": "ATR"}


@click.command()
@options.state
@options.as_json
def status(state: Path, as_json: bool) -> None:
    """Show what the agent reads, runs and blocks. It exits with 1 if the agent is not running."""
    try:
        running = is_claimed(state)
        seen = wire.decode((state / overview.FILE).read_bytes(), Overview)
    except FileNotFoundError:
        raise click.ClickException(f"no agent has run in {state}. Is that its --state?") from None
    except PermissionError:
        raise click.ClickException(f"cannot read {state}. Try it with sudo.") from None
    except (OSError, msgspec.DecodeError) as error:
        raise click.ClickException(f"cannot read {state / overview.FILE}: {cause(error)}") from None
    if as_json:
        click.echo(wire.encode({"running": running, **msgspec.json.decode(wire.encode(seen))}))
    else:
        for heading, lines in _sections(seen, running=running).items():
            for number, line in enumerate(lines):
                shown = "".join(each if each.isprintable() else "?" for each in line)
                click.echo(f"{'' if number else heading:10}{shown}")
    if not running:
        raise SystemExit(1)


def _sections(seen: Overview, *, running: bool) -> dict[str, list[str]]:
    state = "running" if running else "NOT RUNNING. This is how it last stood"
    return {
        "Agent": [f"{seen.hostname} ({seen.agent_id or 'not enrolled'}), {state}"],
        "Fleet": [f"{seen.fleet_url}, {_contact(seen)}"],
        "Spool": [f"{seen.spooled:,} events wait to be sent"],
        "Logs": [
            f"{each.name} ({each.kind}): {each.read:,} lines read, {each.matched:,} matched"
            for each in seen.logs
        ]
        or ["none"],
        "Folders": seen.folders,
        "Policy": [
            seen.policy_version or "none",
            *(f"blocks after {each}" for each in seen.host_rules),
            *([f"{seen.responses} response rules"] if seen.responses else []),
        ],
        "Rules": list(_rules(seen)),
        "Allowed": [", ".join(seen.capabilities.actions)],
        "Blocks": list(_blocks(seen)),
        "In force": [
            " ".join(
                [each.id, each.action, str(each.details.get("path", "")), _until(each.ends_at)]
            )
            for each in seen.actions
        ],
        "Problems": seen.problems,
    }


def _contact(seen: Overview) -> str:
    if seen.last_contact is None:
        return "no contact since the agent started"
    return f"last contact {max(0, time.time() - seen.last_contact.timestamp()):,.0f} s ago"


def _rules(seen: Overview) -> Iterator[str]:
    for family, count in seen.capabilities.rules.items():
        yield f"{_FAMILIES[family]}: {count.loaded:,} loaded"
        for reason, skipped in count.skipped.items():
            yield f"  {skipped:,} not run: {reason}"


def _blocks(seen: Overview) -> Iterator[str]:
    how = "dropped by nftables" if seen.enforcing else "NOT dropped"
    yield f"{seen.listed:,} from fleet and {seen.own_blocks:,} of this host's own, {how}"
    for block in reversed(seen.newest_blocks):
        yield f"  {block.value} {_until(block.expires_at)}: {block.reason}"


def _until(end: wire.Timestamp | None) -> str:
    return f"until {end.astimezone():%Y-%m-%d %H:%M}" if end else "with no end"
