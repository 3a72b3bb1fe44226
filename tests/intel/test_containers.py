"""Archives, spreadsheets, PDF and HTML reports, and the formats that are refused by name."""

import gzip
import hashlib
import io
import json
from datetime import datetime
from types import SimpleNamespace

import pytest

from tests.support.containers import archive, ods, pdf, xlsx
from tests.support.reading import IP, OTHER_IP, entries, misp
from tests.support.sources import PATH, addresses, listing, serving, settled
from vedette_intel.intake.imports.containers import unpacking
from vedette_intel.intake.imports.containers.conversion import Conversion
from vedette_intel.intake.imports.contents import Contents
from vedette_intel.intake.imports.entry import Entry, Notice, NotReadable
from vedette_intel.intake.imports.files.text import FileTooLarge, UnreadableFile
from vedette_schema.intel import ImportOptions, Problem

MD5, SHA1, SHA256 = (hashlib.new(name, b"a").hexdigest() for name in ("md5", "sha1", "sha256"))
OTHER_MD5 = hashlib.md5(b"b").hexdigest()
LIMITS = SimpleNamespace(max_import_bytes=2**26, max_document_bytes=2**20)
TABLE = [["Indicator", "Comment"], [IP, "a, b"], ["bad.example", "two\nlines"]]
RULE = (
    'alert dns any any -> any any (msg:"Lookup"; dns.query; content:"one.example"; sid:1; '
    "reference:url,hxxps://research.example/report/;)"
)
OPENIOC = f'<?xml version="1.0"?>\n<!-- a -->\n<ioc id="1">\n<Content>{MD5}</Content></ioc>'


@pytest.fixture
def read(monkeypatch):
    """Reads in this process, which saves starting one for each file."""

    def convert(file, output, max_document_bytes):
        copy = io.BytesIO(b"".join(file.blocks()))
        Conversion(file.max_bytes, max_document_bytes).write(copy, output)

    def read(content, web_pages=True):
        file = io.BytesIO(content.encode() if isinstance(content, str) else content)
        contents = Contents(file, ImportOptions(), LIMITS, "")
        contents.open(web_pages=web_pages)
        kind, items = contents.read()
        items = list(items)
        found = [item for item in items if isinstance(item, Entry)]
        return SimpleNamespace(
            kind=kind,
            entries=found,
            values={entry.indicator.value for entry in found},
            markings={entry.marking.stated for entry in found},
            problems=[item for item in items if isinstance(item, Problem)],
            notices=" ".join(item.text for item in items if isinstance(item, Notice)),
        )

    monkeypatch.setattr(unpacking, "_convert", convert)
    return read


def page(body, title="A report"):
    return f"<!DOCTYPE html><title>{title}</title><body>{body}"


def test_an_archive_gives_its_lists_and_names_what_it_leaves_out(read):
    found = read(
        archive(
            {
                "iocs/ips.txt": f"{IP}\r\n1.2.3\r\n".encode("utf-16"),
                "iocs/more.csv.gz": gzip.compress(f"ip,port\n{OTHER_IP},80".encode()),
                "iocs/book.xlsx": xlsx({"Sheet1": [["SHA1"], [SHA1]]}),
                "iocs/report.pdf": pdf(["It calls bad[.]example at night."]),
                "iocs/README.md": "publisher.example",
                "iocs/LICENSE": "https://licence.example/1",
                "iocs/allow_list.txt": "192.0.2.1",
                "iocs/SHA256SUMS": f"{SHA256}  ips.txt",
                "iocs/logo.png": bytes(range(256)),
                "iocs/ids.rules": RULE,
                "iocs/a.ioc": OPENIOC,
                "iocs/old.zip": archive({"a.txt": "192.0.2.2"}),
                "iocs/.DS_Store": "192.0.2.3",
                "__MACOSX/iocs/._ips.txt": "192.0.2.4",
            }
        )
    )
    assert (found.kind, found.values) == ("zip", {IP, OTHER_IP, SHA1, "bad.example"})
    assert [(each.line, each.cause[:14]) for each in found.problems] == [(2, "iocs/ips.txt: ")]
    assert found.notices.count("was left out") == 8
    assert found.markings == {None}


def test_the_index_of_a_misp_feed_holds_no_file_hashes(read):
    files = {"manifest.json": "{}", "hashes.csv": f"{MD5},1", "1.json": json.dumps(misp())}
    assert read(archive(files)).values == {IP}


def test_a_lone_readme_is_the_report(read):
    assert read(archive({"README.md": "It calls bad[.]example."})).values == {"bad.example"}


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (xlsx({"Sheet1": TABLE}), "xlsx"),
        (xlsx({"Sheet1": [[], ["", "Our list"], [], *(["", *row] for row in TABLE)]}), "xlsx"),
        (xlsx({"IPs": [[IP]], "Empty": [], "Domains": [["bad.example"]]}), "xlsx"),
        (gzip.compress(xlsx({"Notes": TABLE, "Sheet2": []})), "xlsx"),
        (ods(TABLE), "ods"),
    ],
    ids=["plain", "titled", "sheets", "gzipped", "ods"],
)
def test_a_workbook_reads_as_its_rows(read, content, kind):
    found = read(content)
    assert (found.kind, found.values) == (kind, {IP, "bad.example"})


def test_hidden_sheets_and_those_named_as_harmless_are_left_out(read):
    sheets = {"IOCs": [[IP]], "False positives": [["192.0.2.1"]], "Old": [["192.0.2.2"]]}
    found = read(xlsx(sheets, lambda book: book.worksheets()[2].hide()))
    assert found.values == {IP}
    assert "False positives was left out" in found.notices
    assert "Old was left out: it is hidden" in found.notices


def test_numbers_and_dates_keep_their_meaning_and_never_become_indicators(read):
    seen = datetime.fromisoformat("2026-03-04T05:06:07")
    rows = [[], ["Indicator", "Port", "Last seen"], [IP, 443, seen]]
    found = read(xlsx({"Sheet1": [*rows, [float("1" * 32)], [203000113007], [seen]]}))
    (entry,) = found.entries
    assert (entry.metadata["ports"], entry.last_seen.replace(tzinfo=None)) == ([443], seen)
    assert [problem.line for problem in found.problems] == [4, 5, 6]


@pytest.mark.parametrize(
    ("paragraphs", "values"),
    [
        ([f"The file {SHA256[:30]}\n{SHA256[30:]} is bad."], {SHA256}),
        ([f"{SHA256[:40]}\n{SHA256[40:]}\n{SHA1}\n{MD5}"], {SHA256, SHA1, MD5}),
        ([f"{SHA256[:20]}\n{SHA256[20:40]}\n{SHA256[40:60]}\n{SHA256[60:]}"], {SHA256}),
        (["SHA-256", f"{SHA256[:32]}\n{SHA256[32:]}"], {SHA256}),
        ([f"{MD5}\n{OTHER_MD5}"], {MD5, OTHER_MD5}),
        ([f"Seen on 20260304\n{MD5}"], {MD5}),
        ([["MD5", "SHA256"], [MD5, f"{SHA256[:32]}\n{SHA256[32:]}"]], {MD5, SHA256}),
        (["It gets hxxp://bad[.]example/a/\nb.php?c=1 at night."], {"http://bad.example/a/b.php?c=1"}),
        (["hxxp://bad[.]example/a/pay\nload"], {"http://bad.example/a/payload"}),
        (["It gets hxxp://bad[.]example/a\nand runs it."], {"http://bad.example/a"}),
        (["hxxp://bad[.]example/a\nworse[.]example"], {"http://bad.example/a", "worse.example"}),
        (["hxxp://bad[.]example/a\nDomains"], {"http://bad.example/a"}),
        (["It calls secure-\nlogin[.]example."], {"secure-login.example"}),
        (["It calls bad[.]\nexample."], {"bad.example"}),
        (["hxxp://a[.]blogsp\not[.]com/b"], {"http://a.blogspot.com/b"}),
        (["hxxp://bad[.]example/disc\nover.com/b"], {"http://bad.example/discover.com/b"}),
        (["a-long-name[.]exam\nple"], {"a-long-name.example"}),
        ([["IP address", "Role"], [IP, "C2"], [OTHER_IP, "Proxy of\nthe C2"]], {IP, OTHER_IP}),
        (["Legitimate services", ["Domain", "Role"], ["good.example", "DNS"], "IOCs", IP], {IP}),
    ],
)  # fmt: skip
def test_a_pdf_gives_whole_values_however_its_lines_are_broken(read, paragraphs, values):
    assert read(pdf(paragraphs)).values == values


def test_a_pdfs_table_goes_on_over_pages_and_pages_without_text_are_counted(read):
    found = read(pdf([["IP", "Role"], [IP, "C2"], "Page 1"], [[OTHER_IP, "C2"]], []))
    assert found.values == {IP, OTHER_IP}
    assert "1 of the PDF's pages" in found.notices


def test_a_value_that_spans_two_pages_is_whole(read):
    first = ["A report", ["File", "SHA256"], ["a.exe", SHA256[:32]], "Page 1"]
    second = ["A report", ["", SHA256[32:]], "hxxp://bad[.]example/a?", "Page 2"]
    third = ["A report", "b=1", "Page 3"]
    assert read(pdf(first, second, third)).values == {SHA256, "http://bad.example/a?b=1"}


def test_a_page_gives_its_article_but_no_link_script_or_navigation(read):
    body = f"""
        <header>vendor.example</header><nav><p>192.0.2.1</p></nav>
        <script>\n"{OTHER_MD5}"\n</script><style>\n#{OTHER_MD5} {{}}\n</style><!-- a[.]example -->
        <p>It calls <b>bad</b>[.]<wbr>exam&shy;ple, as <a href="https://b.example/">they</a> say.
        <h2>Indicators</h2>
        <ul><li><a href="https://scanner.example/file/{MD5}">{MD5}</a>
            <li><a href="https://vendor.example/iocs">https://vendor.example/iocs</a>
            <li><a href="/">vendor.example</a><li hidden>192.0.2.2<li><del>192.0.2.3</del></ul>
        <pre>{IP}\nworse.example</pre>
        <table><tr><th>Role<th>IP address<tr><td>C2<td><code>{OTHER_IP}</code></table>
        <h2>Victims</h2><table><tr><th>IP<th>Sector<tr><td>192.0.2.4<td>Bank</table>
        <aside>Also read: other[.]example</aside><footer><p>192.0.2.5</footer>"""
    found = read(page(body).encode("utf-16"))
    assert (found.kind, found.values) == (
        "html",
        {"bad.example", "worse.example", MD5, IP, OTHER_IP},
    )


def test_a_reports_date_and_headings_hold_for_its_tables(read):
    paragraphs = ["Published: 2020-03-04", "Indicators", ["IP", "Role"], [IP, "C2"]]
    paragraphs += ["JA3 fingerprints", ["Hash", "Of"], [MD5, "The loader"]]
    paragraphs += ["Victims", ["IP", "Sector"], [OTHER_IP, "Bank"]]
    found = read(pdf(paragraphs))
    assert [(each.indicator.value, each.dated.year) for each in found.entries] == [(IP, 2020)]
    assert "The table under Victims was left out" in found.notices


@pytest.mark.parametrize(
    "name", ["Do not block", "do-not-block", "known_good", "KnownGood", "Affected hosts", "Victims"]
)
def test_a_part_that_is_named_as_innocent_is_left_out_even_alone(read, name):
    assert read(xlsx({"IOCs": [[IP]], name: [[OTHER_IP]]})).values == {IP}
    assert read(archive({"iocs.txt": IP, f"{name}.txt": OTHER_IP})).values == {IP}
    for alone in (xlsx({name: [[IP]]}), archive({f"{name}.txt": IP})):
        with pytest.raises(NotReadable, match="lists no threats"):
            read(alone)


def test_a_part_that_is_named_for_fingerprints_gives_no_hash(read):
    assert read(xlsx({"Files": [[SHA1]], "JA3": [[MD5], [IP]]})).values == {SHA1, IP}
    assert read(archive({"iocs/md5.txt": OTHER_MD5, "iocs/ja3.txt": MD5})).values == {OTHER_MD5}


def test_a_heading_covers_its_subheadings(read):
    table = "<table><tr><th>IP<th>Note<tr><td>{}<td>seen</table>".format
    body = f"<h1>More victims of a loader</h1><h2>Victims</h2><h3>Europe</h3>{table(OTHER_IP)}"
    body += f"<h3>Asia</h3><p>bank[.]example<h2>Servers</h2><h3>Europe</h3>{table(IP)}"
    assert read(page(body)).values == {IP}


def test_a_report_that_defangs_does_not_list_its_publisher(read):
    lines = ["Indicators", "bad[.]example", "www.vendor.example", "soc@vendor.example"]
    assert read(pdf(lines)).values == {"bad.example"}


@pytest.mark.parametrize(
    "broken",
    [
        page("x", title="502 Bad Gateway"),
        page(f"<h1>IOCs</h1><p>{OTHER_IP}"),
        "502 Bad Gateway",
        gzip.compress(OTHER_IP.encode())[:-9],
        bytes(range(256)),
    ],
    ids=["error page", "report", "message", "cut short", "binary"],
)
def test_a_feeds_archive_is_read_whole_or_not_at_all(read, broken):
    files = {"a.txt": IP, "logo.png": bytes(range(256)), "README.html": page("Hello")}
    assert read(archive(files), web_pages=False).values == {IP}
    with pytest.raises(NotReadable, match=r"b\.txt"):
        read(archive(files | {"b.txt": broken}), web_pages=False)


def workbook_with(finish):
    return xlsx({"Sheet1": [[IP]]}, lambda book: finish(book, book.worksheets()[0]))


MARKED = {
    "readme": archive({"README.txt": "This is TLP:RED", "a.txt": IP}),
    "sibling": archive({"a.txt": IP, "b.txt": f"# TLP:RED\n{OTHER_IP}"}),
    "file name": archive({"iocs_TLP-RED.txt": IP}),
    "within a file name": archive({"iocs_TLP_RED_2026.txt": IP}),
    "start of a file name": archive({"TLP_RED_iocs.txt": IP}),
    "within a sheet name": xlsx({"TLP_RED_iocs.new": [[IP]]}),
    "archive comment": archive({"a.txt": IP}, b"TLP:RED"),
    "word document": archive(
        {
            "a.txt": IP,
            "b.docx": archive(
                {
                    "[Content_Types].xml": "<Types/>",
                    "word/header1.xml": "<w:p><w:t>TLP:R</w:t><w:t>ED</w:t></w:p>",
                }
            ),
        }
    ),
    "cover sheet": xlsx({"Cover": [["TLP", "RED"]], "IOCs": [[IP]]}),
    "sheet name": xlsx({"TLP RED": [[IP]]}),
    "column": xlsx({"Sheet1": [["IP", "TLP"], [IP, "red"]]}),
    "print header": workbook_with(lambda _, sheet: sheet.set_header("&C&12&KFF0000TLP:RED")),
    "text box": workbook_with(lambda _, sheet: sheet.insert_textbox("C1", "TLP:RED")),
    "comment": workbook_with(lambda _, sheet: sheet.write_comment("A1", "TLP:RED")),
    "label": workbook_with(lambda book, _: book.set_custom_property("Label", "TLP:RED")),
    "ods header": ods([[IP]], header="TLP:RED"),
    "last page": pdf([["IP", "Role"], [IP, "C2"]], ["TLP:\nRED"]),
    "page footer": page("<p>bad[.]example<footer>TLP:<b>RED</b></footer>"),
    "page image": page("<img alt='TLP:RED'><p>bad[.]example"),
}


@pytest.mark.parametrize("place", MARKED)
def test_a_marking_holds_wherever_it_stands(read, place):
    assert read(MARKED[place]).markings == {"red"}


def encrypted_archive():
    content = bytearray(archive({"a.txt": IP}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{SHA256}>/U<{SHA256}>>>/ID[<{MD5}><{MD5}>]"
OLD_OFFICE = b"\xd0\xcf\x11\xe0" + bytes(600)
REFUSED = {
    "ZIP archive is encrypted": encrypted_archive(),
    "ZIP archive is damaged": archive({"a.txt": IP})[:-30],
    "no part that can be read": archive({}),
    "a.png was left out": archive({"a.png": bytes(range(256))}),
    "in b.json, the JSON is broken": archive({"a.txt": IP, "b.json": '{"ip": '}),
    "Office document is encrypted": OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"),
    "other than .xlsx": OLD_OFFICE,
    "spreadsheet is damaged": archive({"[Content_Types].xml": "<", "xl/workbook.xml": "<"}),
    "PDF is encrypted": pdf([IP], trailer=LOCK),
    "PDF is damaged": b"%PDF-1.7\n",
    "scanned": pdf([]),
    "HTML page": page(f"<h1>Sorry</h1><p>Your address:<p>{IP}<p>{MD5}"),
    "perhaps an error": page(f"<p>You are on our blocklist<p>{IP}", title="403 Forbidden"),
    "nested too deeply": page("<div>" * 1500),
    "OpenIOC XML": OPENIOC,
    "STIX 1 XML": f'<stix:STIX_Package xmlns:stix="http://stix.example/stix-1">\n{IP}\n',
    "Snort or Suricata rules": f"# Ours\n{RULE}\n#{RULE}",
    "Suricata rules": f"drop ip [{IP}, {OTHER_IP}] any -> $HOME_NET any ( \\\n sid:1; \\\n rev:1;)",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(read, cause):
    with pytest.raises((UnreadableFile, NotReadable), match=cause):
        read(REFUSED[cause])


def test_the_references_of_a_quoted_rule_are_no_indicators():
    report = f"The loader calls bad[.]example at night.\nThis rule finds it:\n{RULE}\nThat is all."
    assert [entry.indicator.value for entry in entries(report)] == ["bad.example"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: archive({"a.txt": "\n" * 9_000_000}), "200 times"),
        (lambda: archive({f"{n}.gz": gzip.compress(b"\n" * 5_000_000) for n in (1, 2)}), "200"),
        (lambda: archive({f"{n}.txt": IP for n in range(1001)}), "1,000 files"),
        (lambda: workbook_with(lambda _, sheet: sheet.write("XFD1048576", "x")), "cells"),
        (lambda: pdf(*[[]] * 1001), "1,000 pages"),
        (lambda: page("a" * 2**20), "1,048,576 bytes"),
    ],
)
def test_a_container_past_a_limit_is_refused(read, make, cause):
    with pytest.raises(FileTooLarge, match=cause):
        read(make())


def test_a_workbook_is_previewed_and_imported_with_its_marking(alone):
    content = xlsx({"Sheet1": [["TLP:AMBER"], ["Seen", "Dst IP"], ["today", IP]]})
    dry = alone.intel.post("/api/import", content, dryRun=True)
    assert (dry["format"], dry["fields"], dry["sample"][0]["value"]) == ("xlsx", ["Dst IP"], IP)
    assert alone.intel.post("/api/import", content)["new"] == 1
    assert alone.intel.get("/api/imports")[0]["tlp"] == "amber"


def test_an_imported_network_number_can_be_searched(alone):
    alone.intel.post("/api/import", f"ip,asn\n{IP},AS64500 Hosting\n{OTHER_IP},64501".encode())
    found = alone.intel.send("GET", "/api/iocs", asn="64500").text
    assert (IP in found, OTHER_IP in found) == (True, False)


@pytest.mark.usefixtures("prompt_fetches")
def test_a_subscription_follows_an_archive_but_takes_no_web_page(alone):
    intel = alone.intel
    with serving(archive({"list.txt": listing(1, 2), "README": IP})) as source:
        subscription = settled(intel, intel.post(PATH, {"url": source.url}))
        assert (subscription["error"], subscription["entries"]) == (None, 2)
        source.body = page(f"<h1>Indicators</h1><p>{IP}")
        alone.clock.advance(hours=1)
        assert "HTML" in (subscription := settled(intel, subscription))["error"]
        source.body = archive({"list.txt": listing(1), "more.txt": page("", "502 Bad Gateway")})
        alone.clock.advance(hours=2)
        assert "more.txt" in settled(intel, subscription)["error"]
    assert set(intel.blocklist()) == addresses(1, 2)


@pytest.mark.slow
def test_a_file_that_would_exhaust_the_machine_is_refused(intel, monkeypatch):
    def refusal(content):
        return intel.refused(413, "POST", "/api/import", content)["error"]

    slow = page("<div>" * 180_000)
    monkeypatch.setattr(unpacking, "_SECONDS", 1)
    assert "1 seconds" in refusal(slow)
    monkeypatch.setattr(unpacking, "_MAX_MEMORY", 2**20)
    assert "1 MiB of memory" in refusal(slow)
