"""`vedette retract`"""

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, say
from vedette_schema.intel import Retraction


@click.command()
@click.argument("value", required=False)
@click.option("--reporter", help="Whose evidence, as `vedette lookup --explain` names it.")
@click.option("--source", help="Only the evidence under this source.")
@click.option("--purge", is_flag=True, help="Also erase its sightings and its share of the charts.")
@click.option("--reason", required=True, help="Why the reports were wrong.")
def retract(
    value: str | None, reporter: str | None, source: str | None, purge: bool, reason: str
) -> None:
    """Delete the evidence against an indicator, or from a reporter or a source."""
    # An unset shell variable must not widen the retraction to everything that the other matches.
    if any(given is not None and not given.strip() for given in (value, reporter, source)):
        raise click.UsageError("VALUE, --reporter and --source cannot be empty.")
    if not (value or reporter or source):
        raise click.UsageError("Give a VALUE, a --reporter or a --source.")
    with connect() as vedette:
        result = vedette.intel.retract(Retraction(reason, value, reporter, source, purge))
    row = (result.evidence, result.indicators, result.delisted)
    print_table(("Evidence deleted", "Indicators", "Delisted"), [row])
    for warning in result.warnings:
        say(warning)
