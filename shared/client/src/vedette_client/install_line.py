"""The one line that runs an installer, and how a new host comes to trust fleet."""

import base64
import hashlib
import shlex
import ssl
from pathlib import Path

import httpx
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from vedette_client.connection import LOOPBACK
from vedette_client.errors import ApiError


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
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return f"sha256//{base64.b64encode(hashlib.sha256(encoded).digest()).decode()}"


def one_line(url: str, token: str, pin: str | None) -> str:
    """`echo` is the shell's own, so the token is in no process's arguments.

    curl checks a pin even with -k, which only stops it looking for an authority that it knows.
    """
    trust = f" -k --pinnedpubkey {pin}" if pin else ""
    address = shlex.quote(f"{url}/api/installer")
    return (
        f"echo 'Authorization: Bearer {token}' | curl -fsS -H @-{trust} {address} | sudo sh -s --"
    )
