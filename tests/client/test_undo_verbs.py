import pytest

from tests.client.tables import counts, table
from vedette_schema.intel import Threat


def submit(vedette, value):
    vedette.intel.submit([Threat(type="ip", value=value, source="a-mistake")])


def test_allowing_unlists_an_indicator_and_the_change_feed_says_so(run, vedette):
    submit(vedette, "192.0.2.121")
    page = vedette.intel.changes()
    while page.has_more:
        page = vedette.intel.changes(page.next_cursor)

    done = run("allow", "192.0.2.121", "--reason", "Our scanner", "--for", "24h")

    assert table(done)["192.0.2.121"]["Ends"] != "never"
    assert not vedette.intel.lookup("192.0.2.121").listed
    assert "192.0.2.121" in [gone.value for gone in vedette.intel.changes(page.next_cursor).removed]


def test_evidence_is_explained_and_can_be_retracted(run, vedette):
    submit(vedette, "192.0.2.122")
    assert "a-mistake" in run("lookup", "192.0.2.122", "--explain").stdout

    done = run("retract", "192.0.2.122", "--reason", "A typing error")

    assert counts(done) == {"Evidence deleted": 1, "Indicators": 1, "Delisted": 1}


@pytest.mark.parametrize(
    "arguments",
    [("retract",), ("retract", "", "--reporter", "key_1"), ("allow", "192.0.2.123", "--for", "24")],
)
def test_an_unclear_command_is_refused(run, arguments):
    assert run(*arguments, "--reason", "None").returncode == 2
