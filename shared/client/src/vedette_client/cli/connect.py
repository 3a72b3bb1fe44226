"""The client that a verb uses, with its failures turned into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from vedette_client import ApiError, Vedette
from vedette_client.cli.output import printable


@contextmanager
def connect() -> Iterator[Vedette]:
    try:
        with Vedette.from_environment() as vedette:
            yield vedette
    except ApiError as error:
        raise click.ClickException(printable(error.message) + _advice(error)) from error


def _advice(error: ApiError) -> str:
    if error.status in (401, 403):
        return "\nSet VEDETTE_TOKEN to a key that may do this."
    if "CERTIFICATE_VERIFY_FAILED" in error.message:
        return "\nSet VEDETTE_CA_FILE to the certificate that signed the server's."
    if error.status is None:
        return (
            "\nStart Vedette with `vedette up`, and set VEDETTE_DIR if you gave it a folder."
            "\nFor another machine's, set VEDETTE_INTEL_URL, VEDETTE_FLEET_URL, "
            "VEDETTE_ACCOUNT_URL and VEDETTE_TOKEN."
        )
    return ""
