class LocalError(Exception):
    """Something the person at the terminal can mend. The message says what, and how."""


class InUse(LocalError):
    """Another process has claimed the folder."""
