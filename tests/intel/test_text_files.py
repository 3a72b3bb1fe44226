import bz2
import gzip
import io
import random
import tracemalloc
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vedette_intel.intake.imports.files.file_survey import survey
from vedette_intel.intake.imports.files.text import (
    MAX_LINE_CHARACTERS,
    FileTooLarge,
    TextFile,
    UnreadableFile,
)

LINES = ["# Liste für März, 5 €", "", "203.0.113.7", "bücher.example"]
MIB = 1024 * 1024


def lines(data, max_bytes=2**40):
    return TextFile(io.BytesIO(data), max_bytes).lines()


def read(data, **limits):
    return list(lines(data, **limits))


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("", "utf-8"),
        ("", "cp1252"),
        ("", "utf-16-le"),
        ("", "utf-16-be"),
        ("\ufeff", "utf-8"),
        ("\ufeff", "utf-16-le"),
        ("\ufeff", "utf-16-be"),
        ("\ufeff", "utf-32-le"),
        ("\ufeff", "utf-32-be"),
    ],
)
def test_every_way_of_saving_gives_the_same_lines(mark, encoding, ending, pack):
    expected = LINES * 1500
    data = pack((mark + ending.join(expected) + ending).encode(encoding))

    assert read(data) == expected


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", []),
        (gzip.compress(b"", mtime=0), []),
        (b"\n", [""]),
        (b"a\nb", ["a", "b"]),
        (b"a\r", ["a"]),
        ("a\x0cb\u2028c\x85d\n".encode(), ["a\x0cb\u2028c\x85d"]),
    ],
)
def test_lines_are_counted_as_an_editor_counts_them(data, expected):
    assert read(data) == expected


def test_files_joined_with_cat_are_read_to_the_end():
    parts = ["é\n".encode("utf-8-sig"), "ü\n".encode(), "ß\n".encode("utf-8-sig")]

    assert read(b"".join(parts)) == ["é", "ü", "ß"]
    assert read(b"".join(map(gzip.compress, parts)) + bytes(512)) == ["é", "ü", "ß"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("offset", [65_534, 65_535, 65_536, 3_000_000])
def test_the_first_letter_outside_ascii_may_be_anywhere(encoding, offset):
    filler = b"#" * (offset % 10) + b"a.example\n" * (offset // 10)

    assert read(filler + "über.example".encode(encoding))[-1] == "über.example"


@pytest.mark.parametrize("text", ["©", "\u200b", "“a”", "中文", "😀"])
def test_a_lone_symbol_is_read_as_utf_8(text):
    assert read(text.encode()) == [text]


@pytest.mark.parametrize("stray", [b"\xff", b"\x81", b"\xc3"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_stray_byte_spoils_only_its_own_line(encoding, stray):
    line = "bücher.example\n".encode(encoding)

    assert read(line + b"# " + stray + b"\n")[0] == "bücher.example"
    assert read(b"# " + stray + b"\n" + line)[1] == "bücher.example"


@pytest.mark.parametrize("banner", ["TLP\uff1aRED", "TLP \u2013 RED", "“TLP:RED”", "TLP:\xa0RED"])
def test_a_banner_holds_in_a_file_of_mixed_encodings(banner):
    data = "# ä ö ü é\n203.0.113.7\n".encode("cp1252") + f"# {banner}\n".encode()

    assert survey(read(data), "list").tlp == "red"


def test_utf_16_with_hardly_any_ascii_is_read():
    assert read(f"{'报告' * 2000}\n203.0.113.7".encode("utf-16"))[1] == "203.0.113.7"


def test_a_stray_nul_spoils_only_its_own_line():
    assert read(b"a.example\nb\0.example\n") == ["a.example", "b\0.example"]


def test_gzip_that_was_cut_short_is_refused():
    with pytest.raises(UnreadableFile, match="ends early"):
        read(gzip.compress(b"a.example\n" * 100)[:-5])


def test_gzip_with_a_wrong_checksum_is_refused():
    packed = bytearray(gzip.compress(b"a.example\n"))
    packed[-6] ^= 1

    with pytest.raises(UnreadableFile, match="damaged"):
        read(bytes(packed))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_binary_data_is_refused_before_any_line(pack):
    with pytest.raises(UnreadableFile, match="binary"):
        next(lines(pack(random.Random(1).randbytes(10_000))))


def test_a_spreadsheet_is_refused_by_name():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as workbook:
        workbook.writestr("sheet1.xml", "203.0.113.7\n")

    with pytest.raises(UnreadableFile, match="Office document"):
        read(archive.getvalue())


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_the_size_limit_is_exact_and_counts_unpacked_bytes(pack):
    data = pack(b"a.example\n" * 100)

    assert len(read(data, max_bytes=1000)) == 100
    with pytest.raises(FileTooLarge, match="999 bytes"):
        read(data, max_bytes=999)


def test_empty_gzip_members_reach_the_size_limit():
    with pytest.raises(FileTooLarge):
        read(gzip.compress(b"") * 1000, max_bytes=10_000)


def test_too_long_a_line_is_refused_with_its_number():
    with pytest.raises(FileTooLarge, match="line 2 "):
        read(b"a\n" + b"x" * (MAX_LINE_CHARACTERS + 1))


def test_a_line_at_the_limit_is_read():
    assert read(b"x" * MAX_LINE_CHARACTERS + b"\n") == ["x" * MAX_LINE_CHARACTERS]


@pytest.mark.parametrize("filling", [b"\0", b"a" * 63 + b"\n"], ids=["zeros", "lines"])
def test_a_gzip_bomb_is_refused_in_bounded_memory_even_with_no_limit(filling):
    member = gzip.compress(filling * (16 * MIB // len(filling)))
    tracemalloc.start()
    try:
        with pytest.raises(FileTooLarge):
            sum(1 for _ in lines(member * 4))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < 8 * MIB


@settings(deadline=None)
@given(st.sampled_from([b"", b"\x1f\x8b\x08", b"\xff\xfe", b"\xff\xfe\0\0"]), st.binary())
def test_any_bytes_give_valid_text_or_a_clean_refusal(start, rest):
    with suppress(UnreadableFile):
        for line in read(start + rest):
            assert not {*b"\r\n"} & {*line.encode()}
