"""Comparing the texts that people write."""

from unicodedata import normalize


def fold(text: str) -> str:
    """Without regard to case or spacing. The database's own `lower` knows only ASCII."""
    return " ".join(normalize("NFC", text.casefold()).split())
