"""Files in which something innocent stands beside the one real indicator."""

import pytest

from vedette_intel.intake.imports.entry import Entry
from vedette_intel.intake.imports.readers import dispatch


@pytest.mark.parametrize(
    "text",
    [
        '{"domain": "bad.example"}\n{"type": "metadata", "terms": "https://pub.example/terms/"}',
        "Domain\nbad.example\ndropper.exe\nTrojan.Win32.Agent\ninvoice.pdf",
        "bad.example\nBackdoor.Linux.Mirai\nconfig.yaml\nhttps://share.example/#!/file/one",
        "IndicatorType,IndicatorValue,Action\nDomain,bad.example,Block\nDomain,ok.example,Allowed",
        "domain,verdict\nbad.example,malicious\nok.example,Safe",
        "# Victims\n# (as of March)\nok.example\n# Others\nbad.example",
        "# Allowlist\n# Kept by the help desk\nok.example\n\n# Others\nbad.example",
        "# A feed\n# False positives:\n# Write to us about them\nbad.example",
        "## Victims\n### Europe\nok.example\n### Asia\nfine.example\n## Others\nbad.example",
        "## Victims\n### Europe\nIt hit ok[.]example then.\n## Servers\nIt calls bad[.]example.",
        "We saw these in March.\n\n| Victim host | C2 |\n|---|---|\n"
        "| ok[.]example | bad[.]example |",
        "indicator,listed\nbad.example,true\nold.example,false",
        "domain,classification\nbad.example,malicious\nok.example,benign",
        "We saw bad\\[.\\]example in the campaign.\n\n## Legitimate services abused\n\n"
        "These are not to be blocked by anyone.\n\n- legit[.]example\n\n## Affected versions\n\n"
        "The following releases are all affected.\n\n- 192.0.2.99",
    ],
)
def test_only_the_real_indicator_is_taken(text):
    _, items = dispatch.read(lambda: iter(text.splitlines()), None)
    assert [item.indicator.value for item in items if isinstance(item, Entry)] == ["bad.example"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("192.0.2.8-15", ["192.0.2.8/29"]),
        ("ip,note\n192.0.2.8-15,seen", ["192.0.2.8/29"]),
        ("from,to\n192.0.2.8,192.0.2.15", ["192.0.2.8/29"]),
        ("192.0.2.8-443", []),
        ("192.0.2.8-2", []),
        ("192.0.2.8 - 15", ["192.0.2.8"]),
        ("from,to\n192.0.2.8,192.0.9.15", []),
    ],
)
def test_a_range_is_taken_only_where_it_is_meant(text, values):
    _, items = dispatch.read(lambda: iter(text.splitlines()), None)
    assert [item.indicator.value for item in items if isinstance(item, Entry)] == values
