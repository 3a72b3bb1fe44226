"""`vedette lookup`"""

import click

from vedette_client import ApiError
from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, warn
from vedette_schema.intel import Lookup

HEADINGS = ("Value", "Type", "Reputation", "Status", "Listed", "Sightings", "Category", "Note")


@click.command()
@click.argument("values", metavar="VALUE...", nargs=-1, required=True)
def lookup(values: tuple[str, ...]) -> None:
    """Show what is known of indicators.

    A VALUE is an address, range, domain, URL, hash, email address or CVE, defanged or not.
    Reputation runs from 0, the worst, to 100.
    """
    answers = []
    with connect() as vedette:
        for value in values:
            try:
                answers.append(vedette.intel.lookup(value))
            except ApiError as error:
                if error.status != 400:
                    raise
                warn(f"Error: {error}")
    if answers:
        print_table(HEADINGS, map(_row, answers))
    if len(answers) < len(values):
        raise SystemExit(1)


def _row(answer: Lookup) -> tuple[str | int | None, ...]:
    covered = answer.covered_by and f"covered by {answer.covered_by}"
    return (
        answer.value,
        answer.type,
        answer.reputation,
        answer.status,
        "yes" if answer.listed else "no",
        answer.sightings,
        answer.category or None,
        answer.whitelist_reason or covered,
    )
