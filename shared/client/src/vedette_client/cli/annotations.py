"""`vedette tag` and `vedette note`"""

from collections.abc import Iterable

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.lists import Row, json_option, print_list
from vedette_client.cli.output import Failure
from vedette_client.cli.times import local
from vedette_schema.intel import Annotation, AnnotationKind, NewAnnotations
from vedette_schema.markings import TLPS, Tlp
from vedette_schema.text import fold

tlp_option = click.option(
    "--tlp",
    type=click.Choice(TLPS, case_sensitive=False),
    help="Hide it from your organisation's readers who may not see this marking.",
)


@click.command()
@click.argument("value", required=False)
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take these tags off instead.")
@tlp_option
@json_option
def tag(
    value: str | None, tags: tuple[str, ...], remove: bool, tlp: Tlp | None, as_json: bool
) -> None:
    """Tag an indicator, for your organisation alone.

    With no TAG it lists the tags on VALUE, and with no VALUE all of them.
    """
    if ((remove or tlp) and not tags) or (remove and tlp):
        raise click.UsageError("Give a VALUE and its tags, with --remove or with --tlp.")
    with connect() as vedette:
        if value is None or not tags:
            _print(vedette.intel.annotations(value, kind="tag"), "tag", as_json)
        elif remove:
            doomed = _named(vedette.intel.annotations(value, kind="tag"), tags)
            for each in doomed:
                vedette.intel.delete_annotation(each.id)
            _print(doomed, "tag", as_json, "Removed")
        else:
            new = NewAnnotations(value, tags=list(tags), tlp=tlp)
            _print(vedette.intel.annotate(new), "tag", as_json)


@click.command()
@click.argument("value", required=False)
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@click.option("--remove", "note_id", metavar="ID", help="Remove the note with this id instead.")
@tlp_option
@json_option
def note(
    value: str | None, words: tuple[str, ...], note_id: str | None, tlp: Tlp | None, as_json: bool
) -> None:
    """Write a note on an indicator, for your organisation alone.

    With no TEXT it lists the notes on VALUE, and with no VALUE all of them.
    """
    if (tlp and not words) or (note_id is not None and words):
        raise click.UsageError("Give a VALUE and its TEXT, or --remove and a note's id.")
    with connect() as vedette:
        if note_id is not None:
            notes = vedette.intel.annotations(value, kind="note")
            if (doomed := next((each for each in notes if each.id == note_id), None)) is None:
                raise Failure(f"No note has the id {note_id}. `vedette note` lists them.")
            vedette.intel.delete_annotation(note_id)
            _print([doomed], "note", as_json, "Removed")
        elif value is None or not words:
            _print(vedette.intel.annotations(value, kind="note"), "note", as_json)
        else:
            new = NewAnnotations(value, note=" ".join(words), tlp=tlp)
            _print(vedette.intel.annotate(new), "note", as_json)


def _named(held: Iterable[Annotation], names: tuple[str, ...]) -> list[Annotation]:
    """The tags with these names, in any case. It fails unless there is one for each."""
    wanted = {fold(name): name for name in names}
    found = [each for each in held if fold(each.text) in wanted]
    if missing := wanted.keys() - {fold(each.text) for each in found}:
        absent = ", ".join(sorted(wanted[name] for name in missing))
        raise Failure(f"Nothing was removed: your organisation has not tagged it {absent}.")
    return found


def _print(
    found: Iterable[Annotation], kind: AnnotationKind, as_json: bool, heading: str | None = None
) -> None:
    headings = ("Value", "Id", "By", "When", "TLP", heading or kind.title())
    print_list(found, as_json, headings, _row, f"There are no {kind}s.")


def _row(each: Annotation) -> Row:
    text = " ".join(each.text.split())
    return each.value, each.id, each.created_by, local(each.created_at), each.tlp, text
