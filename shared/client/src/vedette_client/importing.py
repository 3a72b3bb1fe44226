"""A file of any size, imported in pieces so that memory stays bounded and no proxy times out."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from vedette_client.errors import ApiError
from vedette_client.import_warnings import Warnings
from vedette_client.pieces import Piece
from vedette_schema.intel import ImportResult, Problem
from vedette_schema.text import UnreadableFile

# Intel reads one piece while its database stores the other.
IN_FLIGHT = 2
PROBLEMS_KEPT = 10

Send = Callable[[bytes], ImportResult]


@dataclass
class Totals:
    id: str | None = None
    format: str = ""
    pieces: int = 0
    lines: int = 0
    received: int = 0
    new: int = 0
    updated: int = 0
    protected: int = 0
    skipped: int = 0
    noted: int = 0
    withdrawn: int = 0
    by_type: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    warnings: Warnings = field(default_factory=Warnings)
    repeats: int | None = 0  # how often a value recurred in a later piece, if that is known

    def add(self, piece: Piece, result: ImportResult) -> None:
        self.format = self.format or result.format
        self.id = self.id or result.id
        self.pieces += 1
        self.lines += len(piece.lines)
        self.received += result.received
        self.new += result.new
        self.updated += result.updated
        self.protected += result.protected
        self.noted += result.noted
        self.withdrawn += result.withdrawn
        # Faults in a table's preamble were counted with the first piece.
        problems = [each for each in result.problems if not 0 < each.line <= len(piece.repeated)]
        self.skipped += result.skipped - (len(result.problems) - len(problems))
        self.by_type.update(result.by_type)
        self.problems += (
            Problem(piece.line_in_file(problem.line), problem.cause)
            for problem in problems[: PROBLEMS_KEPT - len(self.problems)]
        )
        for warning in result.warnings:
            self.warnings.add(piece, warning)
        # A value that recurs is "updated" the second time, unless nothing is being stored.
        if self.received > result.received > 0 and (self.updated or not self.id):
            self.repeats = None

    def count_once(self, values: int) -> None:
        """Take out the values that recurred in later pieces, given how many the import holds."""
        repeats = min(self.received - values, self.updated)
        # More values than were received means that earlier runs left some, which hides repeats.
        self.repeats = repeats if repeats >= 0 else self.repeats
        if repeats > 0:
            self.received -= repeats
            self.updated -= repeats
            if len(types := +self.by_type) == 1:
                self.by_type.subtract(dict.fromkeys(types, repeats))


def import_pieces(pieces: Iterable[Piece], send: Send) -> Iterator[tuple[Piece, ImportResult]]:
    """Each piece with its result, in the file's order."""
    pool = ThreadPoolExecutor(IN_FLIGHT)
    sent: deque[Future[tuple[Piece, ImportResult]]] = deque()
    fault = None
    try:
        try:
            for piece in pieces:
                if len(sent) == IN_FLIGHT:
                    yield sent.popleft().result()
                sent.append(pool.submit(_import_piece, piece, send))
        except (UnreadableFile, OSError) as error:
            # What is already on its way will be stored, so the caller hears of it first.
            fault = error
        yield from (future.result() for future in sent)
    finally:
        pool.shutdown(wait=False)
    if fault:
        raise fault


def _import_piece(piece: Piece, send: Send) -> tuple[Piece, ImportResult]:
    try:
        return piece, send(piece.content())
    except ApiError as error:
        if error.code != "nothing_to_import":
            raise
    return piece, _all_skipped(piece)


def _all_skipped(piece: Piece) -> ImportResult:
    """Intel refuses a piece with no indicator outright, but the rest of the file may be good."""
    problems = [
        Problem(number, f'no indicator in "{line.strip()[:60]}"')
        for number, line in enumerate(piece.lines, len(piece.repeated) + 1)
        if line.strip() and not line.lstrip().startswith(("#", ";", "//", "!"))
    ]
    return ImportResult(
        format="",
        received=0,
        new=0,
        updated=0,
        by_type={},
        protected=0,
        skipped=len(problems),
        problems=problems,
    )
