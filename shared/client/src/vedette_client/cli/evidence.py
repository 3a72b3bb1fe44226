"""`vedette evidence`"""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import msgspec

from vedette_client.cli.connect import connect
from vedette_client.cli.output import Failure, say, warn
from vedette_schema.evidence import FORMAT, EvidenceReport, EvidenceRequest, digest
from vedette_schema.signing import KEY, NotGenuine, unseal
from vedette_schema.wire import Timestamp, decode


class Verified(NamedTuple):
    path: Path
    digest: str
    report: EvidenceReport


@click.group()
def evidence() -> None:
    """Make and check signed compliance reports."""


@evidence.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--from", "start", required=True, type=Timestamp.parse, metavar="TIME")
@click.option("--to", "until", required=True, type=Timestamp.parse, metavar="TIME")
def create(file: Path, start: Timestamp, until: Timestamp) -> None:
    """Have fleet sign a report of a period, and save it as FILE."""
    if file.exists():
        raise Failure(f"{file} exists already.")
    with connect() as vedette:
        made = vedette.fleet.create_evidence(EvidenceRequest(start, until))
        signed = vedette.fleet.evidence_file(made.id)
    try:
        file.write_bytes(signed)
    except OSError as error:
        kept = f"Fleet keeps the report at /api/evidence/{made.id}."
        raise Failure(f"{file} cannot be written: {error.strerror}. {kept}") from error
    say(f"{file}: report {made.number} ({made.id}), signed by {made.public_key}.")
    for warning in made.warnings:
        warn(warning)


@evidence.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--key", "keys", multiple=True, required=True, help="A public key to trust. Repeat for more."
)
def verify(files: tuple[Path, ...], keys: tuple[str, ...]) -> None:
    """Check the signatures of reports and the chain between them, offline."""
    trusted = {key.strip().lower() for key in keys}
    if not all(map(KEY.fullmatch, trusted)):
        raise click.UsageError("--key takes a public key: 64 hexadecimal digits.")
    distinct = {each.digest: each for each in (_open(path, trusted) for path in files)}
    chain = sorted(distinct.values(), key=lambda each: each.report.number)
    for earlier, later in pairwise(chain):
        if fault := _fault(earlier, later):
            raise Failure(f"The chain is broken between {earlier.path} and {later.path}: {fault}.")
    for path, _, report in chain:
        period = f"{report.start} to {report.until}"
        say(f"{path}: genuine. Report {report.number} of {report.org_id}, {period}.")
        for warning in report.warnings:
            say(f"  {warning}")
    first = chain[0].report
    if first.previous:
        say(
            f"Not checked: the link from report {first.number} to report {first.number - 1}, "
            f"whose SHA-256 must be {first.previous}. Give that file too."
        )
    else:
        say(f"The chain is whole from the first report to report {chain[-1].report.number}.")


def _open(path: Path, trusted: set[str]) -> Verified:
    try:
        file = path.read_bytes()
        report = decode(unseal(file, trusted), EvidenceReport)
    except OSError as error:
        raise Failure(f"{path} cannot be read: {error.strerror}.") from error
    except NotGenuine as error:
        raise Failure(f"{path} {error}.") from error
    except msgspec.DecodeError as error:
        raise Failure(f"{path} is signed, but is not a report: {error}.") from error
    if report.format != FORMAT:
        raise Failure(f"{path} has the format {report.format}, which needs a newer Vedette.")
    return Verified(path, digest(file), report)


def _fault(earlier: Verified, later: Verified) -> str | None:
    number = earlier.report.number
    if earlier.report.org_id != later.report.org_id:
        return "they are of different organisations"
    if later.report.number == number:
        return f"both claim to be report {number}"
    if later.report.number > number + 1:
        return f"report {number + 1} is missing"
    if later.report.previous != earlier.digest:
        return "the later one names another report as its previous"
    return None
