"""`vedette trap`"""

import signal
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from vedette_client import ApiError, retries
from vedette_client.cli.connect import connect
from vedette_client.cli.output import Failure, print_table, say, warn
from vedette_client.cowrie.delivery import Delivery
from vedette_client.cowrie.events import MAX_NAME
from vedette_client.cowrie.intake import Intake
from vedette_client.cowrie.state import State, open_state
from vedette_client.environment import default_dir

HEADINGS = ("Lines", "Bad lines", "Sent", "In campaigns", "Cut", "Refused", "Waiting", "Open")
POLL_SECONDS = 0.5
SECONDS_BETWEEN_LINES = 2
# A session with no event for this long counts as over. Cowrie logs no end if it is killed.
SILENT_SECONDS = 3600


@click.group()
def trap() -> None:
    """Report what a honeypot saw."""


@trap.command()
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
)
@click.option("--follow", is_flag=True, help="Keep reading as the log grows and is rotated.")
@click.option(
    "--historic/--fresh",
    default=True,
    help="Date each report by its session, or count it from now.  [default: historic]",
)
@click.option("--trap-id", help="The honeypot's name.  [default: the log's sensor]")
@click.option(
    "--state",
    "state_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to remember what was sent.  [default: cowrie.db in VEDETTE_DIR]",
)
def cowrie(
    paths: tuple[Path, ...],
    follow: bool,
    historic: bool,
    trap_id: str | None,
    state_path: Path | None,
) -> None:
    """Send Cowrie's JSON log to intel, one report a session.

    A FILE may be gzipped. Running again is safe: only what is new is sent.
    """
    if trap_id and not (trap_id.strip() and trap_id.isprintable() and len(trap_id) <= MAX_NAME):
        raise click.BadParameter(
            f"takes up to {MAX_NAME} characters of text", param_hint="--trap-id"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with connect() as vedette, _state(state_path or default_dir() / "cowrie.db") as state:
        intake = Intake(state, warn, following=follow)
        delivery = Delivery(state, vedette.intel, warn, trap_id=trap_id, historic=historic)
        run = _Run(paths, state, intake, delivery)
        try:
            if follow:
                with suppress(KeyboardInterrupt):
                    run.follow()
            else:
                run.catch_up(dated_before=time.time() - SILENT_SECONDS)
        finally:
            run.summarise(historic)
    if not follow and (intake.faults or delivery.totals.refused):
        raise SystemExit(1)


@contextmanager
def _state(path: Path) -> Iterator[State]:
    with ExitStack() as stack:
        try:
            yield stack.enter_context(open_state(path))
        except (sqlite3.Error, OSError) as error:
            cause = "another process is using it" if "locked" in str(error) else error
            message = f"cannot keep state in {path}: {cause}. Choose another file with --state."
            raise Failure(message) from error


class _Run:
    def __init__(
        self, paths: Sequence[Path], state: State, intake: Intake, delivery: Delivery
    ) -> None:
        self._paths = paths
        self._state = state
        self._intake = intake
        self._delivery = delivery
        self._next_line_at = time.monotonic() + SECONDS_BETWEEN_LINES

    def catch_up(self, dated_before: float) -> None:
        # Everything is read first, so that a session may cross files given in any order.
        self._intake.read(self._paths, self._show_progress)
        self._state.finish_sessions(
            read_before=time.time() - SILENT_SECONDS, dated_before=dated_before
        )
        self._delivery.send_all(self._show_progress)

    def follow(self) -> None:
        for path in self._paths:
            warn(f"Following {path}" if path.exists() else f"Waiting for {path} to appear")
        retrying = retries.until_success(self._show_failure, when=retries.is_transient)
        while True:
            # Sessions are not ended by their dates, as a slow sensor clock would end live ones.
            retrying(self.catch_up, dated_before=0)
            time.sleep(POLL_SECONDS)

    def summarise(self, historic: bool) -> None:
        totals, waiting = self._delivery.totals, self._state.count_pending()
        still_open = self._state.count_open()
        read = (self._intake.lines, self._intake.bad_lines)
        sent = (totals.sent, totals.in_campaigns, totals.cut, totals.refused)
        print_table(HEADINGS, [(*read, *sent, waiting, still_open)])
        if waiting or still_open:
            say("Waiting and open sessions are kept for the next run.")
        if totals.old:
            outcome = (
                "and probably too old to list. Lookups and campaigns still show them."
                if historic
                else "but --fresh counts them as attacks of today."
            )
            say(f"{totals.old:,} of the sessions were over 14 days old, {outcome}")

    def _show_failure(self, error: ApiError) -> None:
        warn(f"{error}; {self._state.count_pending():,} waiting, and trying again")

    def _show_progress(self) -> None:
        if time.monotonic() >= self._next_line_at:
            self._next_line_at = time.monotonic() + SECONDS_BETWEEN_LINES
            warn(
                f"{self._intake.lines:,} lines read, {self._delivery.totals.sent:,} sessions sent, "
                f"{self._state.count_pending():,} waiting"
            )
