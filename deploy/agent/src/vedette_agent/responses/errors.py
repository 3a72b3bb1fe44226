"""Why an action was not taken."""


class Refused(Exception):
    """A safeguard forbids the action. What the system prevents is an `OSError`."""
