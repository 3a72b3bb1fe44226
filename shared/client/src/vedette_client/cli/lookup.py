"""`vedette lookup`"""

import io
from contextlib import suppress

import click

from vedette_client import ApiError, Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.lists import json_option, print_json
from vedette_client.cli.output import Failure, print_table, say, warn
from vedette_client.cli.times import local
from vedette_client.scanning import logs
from vedette_schema.intel import (
    MAX_PASTED_CHARACTERS,
    Explanation,
    ImportedContext,
    Lookup,
    WeighedEvidence,
)

HEADINGS = ("Value", "Type", "Reputation", "Status", "Listed", "Sightings", "Category", "Note")
EVIDENCE_HEADINGS = ("Reporter", "Trust", "Source", "Weight", "Last report", "TLP", "Origin")


@click.command()
@click.argument("values", metavar="[VALUE]...", nargs=-1)
@click.option(
    "--text", type=click.File("rb"), help="Send this file, or -, and look up the indicators in it."
)
@click.option("--explain", is_flag=True, help="Show the evidence behind each score.")
@json_option
def lookup(
    values: tuple[str, ...], text: io.BufferedReader | None, explain: bool, as_json: bool
) -> None:
    """Show what is known of indicators.

    A VALUE is an address, range, domain, URL, hash, email address or CVE, defanged or not.
    Reputation runs from 0, the worst, to 100.
    """
    if bool(values) == bool(text):
        raise click.UsageError("Give either values or --text.")
    answers = []
    with connect() as vedette:
        if text:
            answers = vedette.intel.lookup_text(_pasted(text))
            if not answers:
                warn("The text holds nothing that an import would take, and no known value.")
            if explain:
                answers = [vedette.intel.lookup(each.value, explain=True) for each in answers]
        for value in values:
            try:
                answers.append(vedette.intel.lookup(value, explain=explain))
            except ApiError as error:
                if error.status not in (400, 405):  # the word lookup is also a route
                    raise
                warn(
                    f"Error: {error}" if error.status == 400 else f"Error: {value} is no indicator"
                )
        if as_json:
            for answer in answers:
                print_json(answer)
        elif answers:
            _print(vedette, answers)
    if len(answers) < len(values):
        raise SystemExit(1)


def _pasted(file: io.BufferedReader) -> str:
    text = ""
    try:
        for block in logs.blocks(file):
            if len(text := f"{text}\n{block}" if text else block) > MAX_PASTED_CHARACTERS:
                raise Failure(
                    f"The text is over {MAX_PASTED_CHARACTERS:,} characters. Use `vedette scan`."
                )
    except logs.UnreadableLog as error:
        raise Failure(f"The text {error}") from None
    return text


def _print(vedette: Vedette, answers: list[Lookup]) -> None:
    blocked = _blocked_by_fleet(vedette, [each.value for each in answers if each.type == "ip"])
    print_table(HEADINGS, (_row(each, each.value in blocked) for each in answers))
    for answer in answers:
        _print_context(answer)
        if answer.explanation:
            say("")
            print_explanation(answer.value, answer.explanation)


def _print_context(answer: Lookup) -> None:
    for said in answer.context or ():
        _print_imported(said)
    for value in dict.fromkeys(each.value for each in answer.annotations or ()):
        say("")
        say(f"{value}, by your organisation:")
        own = [each for each in answer.annotations or () if each.value == value]
        if tags := [each.text + _marked(each.tlp) for each in own if each.kind == "tag"]:
            _print_fact("Tags", ", ".join(tags))
        for note in (each for each in own if each.kind == "note"):
            signature = f"({note.created_by}, {local(note.created_at)}){_marked(note.tlp)}"
            _print_fact("Note", f"{' '.join(note.text.split())} {signature}")
    if answer.context_truncated:
        say(f"More is said of {answer.value} than is shown.")


def _print_imported(said: ImportedContext) -> None:
    origin = said.origin
    by = f"{origin.kind} {origin.id} ({origin.name})" if origin else said.source
    say("")
    say(f"{said.value}, by {by}{_marked(said.tlp)}:")
    for label, names in (("Malware", said.malware), ("Actor", said.actors), ("Tags", said.tags)):
        if names:
            _print_fact(label, ", ".join(names))
    lines = {"Report": said.reports, "Comment": said.comments, "Reference": said.references}
    for label, texts in lines.items():
        for text in texts:
            _print_fact(label, text)


def _print_fact(label: str, text: str) -> None:
    say(f"  {label:<9}  {text}")


def _marked(tlp: str) -> str:
    return "" if tlp == "clear" else f" [TLP:{tlp.upper()}]"


def print_explanation(value: str, explanation: Explanation) -> None:
    say(f"{value}: {explanation.summary}")
    if rows := [_evidence_row(piece) for piece in explanation.evidence]:
        print_table(EVIDENCE_HEADINGS, rows)
    if (unshown := explanation.reporters - len(rows)) > 0:
        say(f"Weaker reporters not shown: {unshown:,}")
    for each in explanation.false_positives:
        marking = "" if each.tlp == "clear" else f", TLP:{each.tlp.upper()}"
        who = f"{each.source} ({each.trust}{marking})"
        say(f"Called a false positive by {who} at {local(each.timestamp)}")


def _evidence_row(piece: WeighedEvidence) -> tuple[str | None, ...]:
    origin = piece.origin
    return (
        piece.reporter,
        piece.trust,
        piece.source,
        f"{piece.weight:.2f}",
        local(piece.last_report),
        piece.tlp,
        f"{origin.kind} {origin.id} ({origin.name})" if origin else None,
    )


def _blocked_by_fleet(vedette: Vedette, addresses: list[str]) -> set[str]:
    """This only adds a note, so the lookup succeeds even if fleet is down or refuses the key."""
    blocked = set()
    with suppress(ApiError), vedette.without_retries() as impatient:
        for address in (each for each in addresses if "/" not in each):
            if any(impatient.blocks.find(value=address, status="active")):
                blocked.add(address)
    return blocked


def _row(answer: Lookup, blocked: bool) -> tuple[str | int | None, ...]:
    covered = answer.covered_by and f"covered by {answer.covered_by}"
    notes = (
        answer.tlp and answer.tlp != "clear" and f"TLP:{answer.tlp.upper()}",
        answer.whitelist_reason or covered,
        blocked and "blocked by fleet or a host: see `vedette why`",
    )
    return (
        answer.value,
        answer.type,
        answer.reputation,
        answer.status,
        "yes" if answer.listed else "no",
        answer.sightings,
        answer.category or None,
        "; ".join(note for note in notes if note),
    )
