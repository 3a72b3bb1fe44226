"""E-mail addresses, in the one form in which they are stored and compared."""

import unicodedata

import email_validator

from vedette_runtime.errors import Invalid

# Intranets use names such as corp.local, and examples use .test.
email_validator.SPECIAL_USE_DOMAIN_NAMES[:] = ["arpa", "invalid", "onion"]


def normalise(text: str, field: str = "email") -> str:
    try:
        address = email_validator.validate_email(
            text.strip(), check_deliverability=False, globally_deliverable=False
        )
    except email_validator.EmailNotValidError as error:
        raise Invalid(f"{field}: {error}") from None
    return unicodedata.normalize("NFC", f"{address.local_part.lower()}@{address.ascii_domain}")
