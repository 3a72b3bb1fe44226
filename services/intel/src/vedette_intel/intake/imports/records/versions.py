"""Names the version of a STIX object or a MISP attribute."""

from hashlib import sha256

from vedette_intel.intake.imports.entry import Version
from vedette_schema.wire import EPOCH, Timestamp

_MAX_NAME = 199


def of(name: str, modified: Timestamp | None, withdrawn: bool) -> Version:
    if len(name) > _MAX_NAME or not name.isprintable():
        name = sha256(name.encode(errors="surrogatepass")).hexdigest()
    return Version(name, modified or EPOCH, withdrawn)
