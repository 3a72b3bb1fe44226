"""The command vedette-agent replay."""

import bz2
import gzip
import lzma
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

import click

from vedette_agent.cli import options
from vedette_agent.health import cause
from vedette_agent.logs import replay as replays
from vedette_agent.parsers.library import Library
from vedette_schema import wire

_DECOMPRESSORS: dict[bytes, Callable[[BufferedReader], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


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

    FILE may be compressed with gzip, bzip2 or xz, or be - for standard input.
    """
    library = Library(parsers)
    for problem in library.problems.values():
        click.echo(problem, err=True)
    try:
        with _text(file) as log:
            outcome = replays.replay(log, library, proxy, never_block)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise click.ClickException(f"cannot read {file.name}: {cause(error)}") from None
    if outcome.lines and outcome.kind == "unknown":
        click.echo(
            f"No parser knows any line of {file.name}. "
            "It must be text, plain or in gzip, bzip2 or xz. "
            "A format that is not built in needs a file in --parsers.",
            err=True,
        )
    if outcome.undated:
        click.echo(
            f"{outcome.undated:,} events have no time that can be read, so they count as "
            "simultaneous. The agent would date them as it reads them, and may block fewer.",
            err=True,
        )
    if as_json:
        events = {address: counts.total() for address, counts in outcome.events.items()}
        blocked = sorted(outcome.blocks)
        click.echo(wire.encode({"lines": outcome.lines, "events": events, "blocked": blocked}))
    else:
        click.echo("\n".join(_report(outcome)))


def _text(file: BufferedReader) -> TextIOWrapper:
    for magic, decompress in _DECOMPRESSORS.items():
        if file.peek(len(magic)).startswith(magic):
            file = decompress(file)
    head = file.peek(2)
    encoding = "utf-16" if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8"
    # Where there are line feeds a carriage return ends no line, as a client may have put it there.
    newline = "\r" if b"\r" in head and b"\n" not in head else "\n"
    return TextIOWrapper(file, encoding, errors="replace", newline=newline)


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
