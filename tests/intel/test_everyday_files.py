"""Small files that each stand for a kind that people really have."""

import gzip
import io
import json
from pathlib import Path

import pytest

from vedette_intel.intake.imports.entry import Entry
from vedette_intel.intake.imports.files.text import TextFile
from vedette_intel.intake.imports.readers import dispatch

FILES = Path(__file__).with_name("files")
CASES = [json.loads(line) for line in (FILES / "expected.jsonl").read_text().splitlines()]
TEXTS = [case for case in CASES if not case["file"].endswith((".zip", ".xml", ".rules"))]
SAVINGS = {
    "as it is": str.encode,
    "by Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "in Windows-1252": lambda text: text.encode("cp1252"),
    "with stray blanks": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "gzipped": lambda text: gzip.compress(text.rstrip().encode()),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_gives_its_values_or_a_refusal_that_names_its_kind(intel, case):
    response = intel.send("POST", "/api/import", (FILES / case["file"]).read_bytes(), dryRun=True)
    if response.status_code == 400 and "orRefusalNaming" in case:
        assert case["orRefusalNaming"] in response.json()["error"]
    else:
        sample = response.json()["data"]["sample"]
        assert sorted(each["value"] for each in sample) == sorted(case["values"])


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("case", TEXTS, ids=lambda case: case["file"])
def test_a_file_reads_the_same_however_it_is_saved(case, saving):
    content = SAVINGS[saving]((FILES / case["file"]).read_text(encoding="utf-8"))
    _, items = dispatch.read(TextFile(io.BytesIO(content), 2**20).lines, None)
    entries = [item for item in items if isinstance(item, Entry)]
    assert [entry.indicator.value for entry in entries] == case["values"]
    if "firstSeen" in case:
        assert {e.indicator.value: str(e.first_seen) for e in entries} == case["firstSeen"]
