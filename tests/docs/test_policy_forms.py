"""The console's policy editor has the schema's starter policy and defaults."""

from docs.generate import policy_forms


def test_the_consoles_copies_are_current():
    for path, text in policy_forms.modules().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make docs`."
