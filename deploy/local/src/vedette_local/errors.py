class LocalError(Exception):
    """Something the person at the terminal can mend. The message says what, and how."""
