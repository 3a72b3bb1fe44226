"""Signed files: a line with the signer's public key and an Ed25519 signature, then the exact bytes.

Keys and signatures are lower-case hexadecimal. A private key is 32 random bytes.
"""

import re
from collections.abc import Collection

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

KEY = re.compile(r"[0-9a-f]{64}")
_HEAD = re.compile(rb"vedette-ed25519 ([0-9a-f]{64}) ([0-9a-f]{128})\n")


class NotGenuine(ValueError):
    """The message says why, and is written to follow the file's name in a sentence."""


def public_key(private: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw().hex()


def seal(private: bytes, content: bytes) -> bytes:
    signature = Ed25519PrivateKey.from_private_bytes(private).sign(content)
    return f"vedette-ed25519 {public_key(private)} {signature.hex()}\n".encode() + content


def unseal(sealed: bytes, trusted: Collection[str]) -> bytes:
    """The content, if one of the trusted public keys signed it."""
    if not (head := _HEAD.match(sealed)):
        raise NotGenuine("does not begin with a signature")
    key, signature, content = head[1].decode(), head[2].decode(), sealed[head.end() :]
    if key not in trusted:
        raise NotGenuine(f"names the key {key}, which is not one that you trust")
    try:
        verifier = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        verifier.verify(bytes.fromhex(signature), content)
    except InvalidSignature:
        raise NotGenuine("was changed after it was signed") from None
    return content
