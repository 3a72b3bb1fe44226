"""The command vedette-agent replay."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

import click

from vedette_agent.cli import options
from vedette_agent.health import cause
from vedette_agent.logs import replay as replays
from vedette_agent.parsers.library import Library
from vedette_schema import wire

_GZIP = b"\x1f\x8b"


@click.command()
@click.argument("file", type=click.File("rb"))
@options.as_json
@options.parsers
@options.proxy
@options.never_block
def replay(
    file: BufferedReader,
    as_json: bool,
    parsers: Path,
    proxy: tuple[str, ...],
    never_block: tuple[str, ...],
) -> None:
    """Show what a log would have caused under the starter rules. It changes nothing.

    FILE may be compressed with gzip, or - for standard input.
    """
    library = Library(parsers)
    for problem in library.problems.values():
        click.echo(problem, err=True)
    try:
        log = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
        outcome = replays.replay(log, library, proxy, never_block)
    except (OSError, EOFError, zlib.error) as error:
        raise click.ClickException(f"cannot read {file.name}: {cause(error)}") from None
    if outcome.lines and outcome.kind == "unknown":
        click.echo(
            f"No parser knows any line of {file.name}. It must be UTF-8 text, plain or in gzip, "
            "and a format that is not built in needs a file in --parsers.",
            err=True,
        )
    if as_json:
        events = {address: counts.total() for address, counts in outcome.events.items()}
        blocked = sorted(outcome.blocks)
        click.echo(wire.encode({"lines": outcome.lines, "events": events, "blocked": blocked}))
    else:
        click.echo("\n".join(_report(outcome)))


def _report(outcome: replays.Outcome) -> Iterator[str]:
    total = sum(counts.total() for counts in outcome.events.values())
    yield (
        f"{outcome.lines:,} lines ({outcome.kind}): {total:,} events from "
        f"{len(outcome.events):,} addresses, of which {len(outcome.blocks):,} would be blocked."
    )
    width = max(map(len, outcome.events), default=0)
    for address, counts in sorted(outcome.events.items(), key=lambda each: -each[1].total()):
        verdict = "not blocked"
        if block := outcome.blocks.get(address):
            verdict = f"BLOCKED at {block.created_at.astimezone():%b %d %H:%M:%S}: {block.reason}"
        elif address in outcome.unnamed_proxies:
            verdict = "not blocked: it seems to be a proxy, so try --proxy"
        seen = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        yield f"{address:{width}}  {seen:18}  {verdict}"
