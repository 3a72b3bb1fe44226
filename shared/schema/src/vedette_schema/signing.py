"""Signed files: a line with the signer's public key and an Ed25519 signature, then the exact bytes.

Keys and signatures are lower-case hexadecimal. A private key is 32 random bytes.

Ed25519 needs all of its message in memory, so for a long file it signs a SHA-256 of the content.
"""

import hashlib
import io
import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

KEY = re.compile(r"[0-9a-f]{64}")
_OF_CONTENT, _OF_DIGEST = b"vedette-ed25519", b"vedette-ed25519-sha256"
_HEAD = re.compile(rb"(%s|%s) ([0-9a-f]{64}) ([0-9a-f]{128})\n" % (_OF_CONTENT, _OF_DIGEST))
_LONGEST_HEAD = 256
_BLOCK_BYTES = 256 * 1024
# Up to this size the content itself is signed, which is the form that every release can check.
LONG_BYTES = 16 * 1024 * 1024


class NotGenuine(ValueError):
    """The message says why, and is written to follow the file's name in a sentence."""


def public_key(private: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw().hex()


def seal(private: bytes, content: bytes) -> bytes:
    return _head(private, _OF_CONTENT, content) + content


def head_for(private: bytes, content: Iterable[bytes], size: int) -> bytes:
    """The line to put before content that comes in blocks, of `size` bytes in all."""
    if size <= LONG_BYTES:
        return _head(private, _OF_CONTENT, b"".join(content))
    return _head(private, _OF_DIGEST, _digest(content))


def unseal(sealed: bytes, trusted: Collection[str]) -> bytes:
    """The content, if one of the trusted public keys signed it."""
    verify(file := io.BytesIO(sealed), trusted)
    return file.read()


def verify(file: IO[bytes], trusted: Collection[str]) -> None:
    """Check that one of the trusted public keys signed the file, and move to its content."""
    file.seek(0)
    if not (head := _HEAD.match(file.readline(_LONGEST_HEAD))):
        raise NotGenuine("does not begin with a signature")
    form, key, signature = head[1], head[2].decode(), head[3].decode()
    if key not in trusted:
        raise NotGenuine(f"names the key {key}, which is not one that you trust")
    message = _digest(blocks(file)) if form == _OF_DIGEST else file.read()
    try:
        verifier = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        verifier.verify(bytes.fromhex(signature), message)
    except InvalidSignature:
        raise NotGenuine("was cut short or changed after it was signed") from None
    file.seek(head.end())


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(_BLOCK_BYTES):
        yield block


def _head(private: bytes, form: bytes, message: bytes) -> bytes:
    signature = Ed25519PrivateKey.from_private_bytes(private).sign(message)
    return form + f" {public_key(private)} {signature.hex()}\n".encode()


def _digest(content: Iterable[bytes]) -> bytes:
    """It begins with the form's name, so that no other signed file can pass for a digest."""
    hashed = hashlib.sha256()
    for block in content:
        hashed.update(block)
    return _OF_DIGEST + b"\n" + hashed.digest()
