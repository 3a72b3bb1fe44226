"""Values as parts of a request's path."""

from urllib.parse import quote


def segment(value: str) -> str:
    """`value` as exactly one segment, whatever it holds."""
    # Left as they are, "", "." and ".." would lead to another route.
    if value in (".", ".."):
        return value.replace(".", "%2E")
    return quote(value or " ", safe="", errors="replace")
