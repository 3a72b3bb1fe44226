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
