from itertools import repeat

import pytest

from tests.support.reading import IP, entries
from vedette_client.pieces import PIECE_CHARACTERS, PIECE_LINES, pieces
from vedette_schema.file_survey import survey


def test_pieces_keep_every_line_and_know_where_they_begin():
    lines = [str(number) for number in range(2 * PIECE_LINES + 1)]

    cut = list(pieces(lines))

    assert [piece.lines_before for piece in cut] == [0, PIECE_LINES, 2 * PIECE_LINES]
    assert [line for piece in cut for line in piece.lines] == lines


def test_long_lines_make_shorter_pieces_and_the_rest_is_left_unread():
    first = next(pieces(repeat("x" * (PIECE_CHARACTERS // 4))))

    assert len(first.lines) == 4


def test_a_table_is_cut_between_rows_and_its_header_is_repeated():
    filler = ['192.0.2.1,a 5" disk'] * (PIECE_LINES - 2)

    first, second = pieces(["ip,note", *filler, '192.0.2.2,"two', 'lines"', "192.0.2.3,x"], "csv")

    assert first.lines[-1] == 'lines"'
    assert second.content() == b"ip,note\n192.0.2.3,x"
    assert second.line_in_file(2) == PIECE_LINES + 2


@pytest.mark.parametrize(
    ("format", "lines"),
    [
        ("list", ["# TLP:AMBER", *[IP] * 6]),
        ("list", [*[IP] * 6, "# TLP:PURPLE"]),
        ("hosts", [*["0.0.0.0 a.example"] * 6, "# TLP:AMBER+STRICT"]),
        ("adblock", ["! TLP:GREEN", *["||a.example^"] * 6]),
        ("jsonl", ['{"tlp": "red"}', *[f'{{"ip": "{IP}"}}'] * 6]),
        ("csv", ["ip,date", *[f"{IP},04/03/2026"] * 6, f"{IP},14/03/2026", "TLP:RED,"]),
        ("csv", ["ip,date", f"{IP},03/14/2026", *[f"{IP},04/03/2026"] * 6, f"{IP},14/03/2026"]),
        ("csv", ["ip,tlp", f"{IP},TLP:RED", *[f"{IP},"] * 6]),
    ],
)
def test_pieces_have_the_markings_and_dates_of_the_whole_file(format, lines, monkeypatch):
    monkeypatch.setattr("vedette_client.pieces.PIECE_LINES", 3)

    cut = pieces(lines, format, survey(lines, format))

    found = [entry for piece in cut for entry in entries(piece.content().decode(), format)]
    assert len(found) >= 6
    assert found == entries("\n".join(lines), format)
