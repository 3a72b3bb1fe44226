"""The one line that runs an installer, and how a new host comes to trust fleet."""

import base64
import hashlib
import shlex
import ssl
from pathlib import Path

import httpx
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from vedette_client.connection import LOOPBACK
from vedette_client.errors import ApiError

# Takes the line out of bash's history, unless HISTCONTROL has kept it out already.
_FORGET = "history 1 2>/dev/null | grep -q Bearer && history -d -1"
# A pipeline has its last command's status, so a failed download must become a script that fails.
# The line break ends whatever part of the real one had arrived.
_FAIL = r"\necho Not installed. A 401 means that the token has expired or was revoked. >&2; exit 1"


def authority_in(ca_file: str) -> str:
    """The file's certificates, without any private key that is kept with them."""
    try:
        certificates = x509.load_pem_x509_certificates(Path(ca_file).read_bytes())
    except (OSError, ValueError) as error:
        raise ApiError.not_configured(f"cannot read the CA file {ca_file}: {error}") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in certificates)


def key_pin(url: str, authority: str) -> str:
    """The key of whatever answers at `url`, be it fleet or a proxy, if `authority` vouches."""
    trust, direct = ssl.create_default_context(cadata=authority), httpx.URL(url).host in LOOPBACK
    try:
        with httpx.stream("GET", f"{url}/health", verify=trust, trust_env=not direct) as answer:
            tls = answer.extensions["network_stream"].get_extra_info("ssl_object")
            key = x509.load_der_x509_certificate(tls.getpeercert(True)).public_key()
    except httpx.RequestError as error:
        raise ApiError.unreachable(error) from error
    return pin_of(key)


def pin_of(key: CertificatePublicKeyTypes) -> str:
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return f"sha256//{base64.b64encode(hashlib.sha256(encoded).digest()).decode()}"


def one_line(url: str, token: str, pin: str | None) -> str:
    """`echo` is the shell's own, so the token is in no process's arguments.

    curl checks a pin even with -k, which only stops it looking for an authority that it knows.
    """
    trust = f" -k --pinnedpubkey {pin}" if pin else ""
    address = shlex.quote(f"{url}/api/installer")
    fetch = f"echo 'Authorization: Bearer {token}' | curl -fsS -H @-{trust} {address}"
    return f"{_FORGET}; ({fetch} || printf '{_FAIL}') | sudo sh -s --"
