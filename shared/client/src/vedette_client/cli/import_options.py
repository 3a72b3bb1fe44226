"""The options that `vedette import` and `vedette subscribe` share, named as in the API."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import click

from vedette_schema.intel import CATEGORIES, DateOrder, ImportFormat
from vedette_schema.markings import GivenTlp
from vedette_schema.wire import SEVERITIES

_choice = partial(click.Choice, case_sensitive=False)
_OPTIONS = (
    click.option("--category", type=_choice(CATEGORIES), help="What the entries were seen doing."),
    click.option("--severity", type=_choice(SEVERITIES), help="How harmful they are."),
    click.option("--confidence", type=click.FloatRange(0, 1), help="How sure the source is."),
    click.option("--campaign", help="The campaign that the entries belong to."),
    click.option(
        "--format",
        type=_choice(get_args(ImportFormat)),
        help="How to read a file.  [default: recognised from each]",
    ),
    click.option(
        "--historic/--fresh",
        default=True,
        help="Date evidence by the file's dates, or count it all from now.  [default: historic]",
    ),
    click.option(
        "--dates",
        type=_choice(get_args(DateOrder)),
        help="How to read 04/03/2026.  [default: settled from each file]",
    ),
    click.option(
        "--tlp",
        type=_choice(get_args(GivenTlp)),
        help="Who may see the entries. It never loosens a file's own marking.",
    ),
)


def import_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
