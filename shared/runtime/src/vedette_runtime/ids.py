"""Identifiers: a word for the kind of thing, and 96 random bits."""

import secrets


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"
