import gzip
import json

import pytest

from tests.support.samples import fresh, submit, threat
from vedette_client.scanning.matcher import Matcher
from vedette_client.scanning.watchlist import Watchlist
from vedette_intel.intake.pasted import reading
from vedette_schema.indicators import indicator_id

LISTED = {
    "203.0.113.5": "ip",
    "198.51.100.0/24": "ip",
    "evil.example": "domain",
    "-odd.example": "domain",
    "http://host.example/a,b;=c": "url",
    "http://host.example/d;'=e": "url",
    "ab12" * 8: "hash",
}
ALLOWED = ["198.51.100.7", "ok.evil.example", "http://evil.example/fine", "http://198.51.100.9/ok"]
AMBER, RED = "192.0.2.21", "192.0.2.22"


@pytest.fixture(scope="module", autouse=True)
def intel(stack):
    intel, sure = stack.world.intel, {"severity": "critical", "category": "c2"}
    submit(intel, *(threat(value, kind, **sure) for value, kind in LISTED.items()))
    submit(intel, threat(AMBER, tlp="amber", **sure), threat(RED, tlp="red", **sure))
    for value in [*ALLOWED, "apart.example", "b.ok.evil.example", "ceo@ok.evil.example"]:
        intel.post("/api/allowlist", {"value": value, "reason": "ours"})
    stack.world.settle()
    return intel


@pytest.mark.parametrize("role", ["analyst", "feed"])
def test_a_scan_gives_the_verdicts_of_lookups(stack, connect, role):
    key = stack.world.key(role)
    stack.world.settle()
    client = connect(token=key).intel
    values = [*(LISTED.keys() - {"198.51.100.0/24"}), *ALLOWED, AMBER, RED, "203.0.113.50"]
    values += ["198.51.100.8", "a.evil.example", "a.ok.evil.example", "http://198.51.100.7/"]
    values += ["http://evil.example/other", "http://198.51.100.9/", "host.example"]

    hits = Matcher(Watchlist.download(client)).hits("\n".join(values))

    found = {hit.line for hit in hits}
    assert found == {value for value in values if client.lookup(value).listed}
    assert (len(found), AMBER in found) == ((11, True) if role == "analyst" else (10, False))


def test_only_digests_of_the_allowlist_entries_that_a_scan_needs_are_served(intel):
    served = [{"value": indicator_id(e), "withSubdomains": "/" not in e} for e in ALLOWED[1:]]
    assert intel.get("/api/feeds/exceptions") == sorted(served, key=lambda each: each["value"])


def test_lines_are_printed_with_why_and_cannot_drive_the_terminal(run, tmp_path):
    log = f"clean\nfrom a.evil.example \x1b]0;x\x07\u202e\n{AMBER}\n"
    (tmp_path / "a.gz").write_bytes(gzip.compress(log.encode()))

    done = run("scan", "a.gz")

    first, second = done.stdout.splitlines()
    assert done.returncode == 0
    assert first.startswith("a.gz:2: [a.evil.example is in evil.example, c2, reputation ")
    assert first.endswith(r"] from a.evil.example \x1b]0;x\x07\u202e")
    assert "TLP:AMBER" in second
    piped = run("scan", "--json", stdin=log.encode()).stdout.splitlines()[0]
    assert piped.isascii()
    found = json.loads(piped)
    assert (found["file"], found["line"], found["text"]) == ("-", 2, log.split("\n")[1])
    assert found["matches"][0]["listedAs"] == "evil.example"


def test_the_exit_status_tells_a_clean_log_from_a_failure(run, tmp_path):
    (tmp_path / "clean").write_text("203.0.113.50\n")
    (tmp_path / "bad").write_text("203.0.113.5\n")

    assert run("scan", "clean").returncode == 1
    assert run("scan", "clean", VEDETTE_TOKEN="key_" + "x" * 43).returncode == 2
    done = run("scan", "missing", "bad")
    assert (done.returncode, done.stdout[:6]) == (2, "bad:1:")
    assert "missing cannot be opened" in done.stderr


def test_pasted_text_is_looked_up_and_not_stored(run, tmp_path, intel):
    new, before = f"{fresh()}.example", intel.get("/api/stats")["totalIocs"]
    text = (
        f"The implant, saved as invoice.zip, called {new.replace('.', '[.]')} at night.\n"
        f"We then saw (203.0.113.5) and src=198.51.100.8:443, but also 192.0.2.99 and {AMBER}.\n"
    )
    (tmp_path / "mail.txt").write_text(text, encoding="utf-16")

    done = run("lookup", "--json", "--text", "mail.txt")

    found = [(each["value"], each["listed"]) for each in map(json.loads, done.stdout.splitlines())]
    assert found == [(new, False), ("203.0.113.5", True), ("198.51.100.8", True), (AMBER, True)]
    assert intel.get("/api/stats")["totalIocs"] == before


@pytest.mark.parametrize(
    ("word", "value"),
    [
        *(
            (form.format("203.0.113.5"), "203.0.113.5")
            for form in ("unknown[{}]", "outside:{}/4444", "{}#5353:", "{}/22", "a/{}_443", "{}.80")
        ),
        ("unknown[203.0.113[.]5]:25", "203.0.113.5"),
        ("outside:2001:db8::5/4444", "2001:db8::5"),
        ("evil.example[192.0.2.99]:25", "evil.example"),
        (f"file:{'ab12' * 8}/x", "ab12" * 8),
    ],
)
def test_a_pasted_value_is_found_when_a_log_joins_it_to_other_text(word, value):
    assert value in {each.value for each in reading.mentioned(f"connect from {word} today")}


def test_pasted_text_shows_no_marked_value_to_a_feed_key(stack, intel):
    key = stack.world.key("feed")
    stack.world.settle()
    text = f"We saw both {AMBER} and 203.0.113.5 on that day."
    found = intel.using(key).post("/api/iocs/extract", {"text": text})
    assert [each["value"] for each in found] == ["203.0.113.5"]


def test_pasted_text_is_bounded(intel):
    many = "\n".join(f"10.0.{n // 250}.{n % 250}" for n in range(1001))
    for text in (many, "x" * 100_001):
        intel.refused(400, "POST", "/api/iocs/extract", {"text": text})
