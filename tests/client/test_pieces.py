from itertools import repeat

from vedette_client.pieces import PIECE_CHARACTERS, PIECE_LINES, pieces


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
