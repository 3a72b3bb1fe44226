"""Which new passwords are refused. There are no rules about kinds of characters."""

from zxcvbn.frequency_lists import FREQUENCY_LISTS  # type: ignore[import-untyped]

from vedette_runtime.errors import Invalid

_COMMON = frozenset(word for word in FREQUENCY_LISTS["passwords"] if len(word) >= 8)
_PADDING = "0123456789!"


def check(password: str, email: str, field: str) -> None:
    folded = password.lower()
    if folded in _COMMON or len(set(folded)) == 1:
        raise Invalid(f"{field}: is one of the most common passwords", "weak_password")
    if folded in (email, email.partition("@")[0]) or folded.rstrip(_PADDING) == "vedette":
        raise Invalid(
            f"{field}: is too close to your address or to Vedette's name", "weak_password"
        )
