import hashlib

import pytest

from vedette_schema.signing import LONG_BYTES, NotGenuine, head_for, public_key, seal, unseal

# The first test vector of RFC 8032.
PRIVATE = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
PUBLIC = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"


def test_it_is_plain_ed25519():
    assert seal(PRIVATE, b"").startswith(f"vedette-ed25519 {PUBLIC} e5564300c360ac72".encode())


def test_a_short_file_is_signed_as_every_release_expects_and_a_long_one_by_its_digest():
    blocks = [bytes(LONG_BYTES - 1), b"a"]
    assert seal(PRIVATE, b"".join(blocks)).startswith(head_for(PRIVATE, blocks, LONG_BYTES))
    content = bytes(LONG_BYTES + 1)
    head = head_for(PRIVATE, [content], len(content))
    signed = b"vedette-ed25519-sha256\n" + hashlib.sha256(content).digest()
    assert head.split() == [b"vedette-ed25519-sha256", *seal(PRIVATE, signed).split()[1:3]]
    for sealed in (head + content, seal(PRIVATE, content)):
        assert len(unseal(sealed, [PUBLIC])) == len(content)


@pytest.mark.parametrize("size", [7, LONG_BYTES + 1], ids=["whole", "by its digest"])
def test_any_changed_added_or_missing_byte_is_refused(size):
    sealed = head_for(PRIVATE, [b"one\n", b"two"], size) + b"one\ntwo"
    assert unseal(sealed, [PUBLIC]) == b"one\ntwo"
    flipped = [sealed[:n] + bytes([b ^ 0x20]) + sealed[n + 1 :] for n, b in enumerate(sealed)]
    for spoilt in [*flipped, sealed[:-1], sealed + b"\n", b""]:
        with pytest.raises(NotGenuine):
            unseal(spoilt, [PUBLIC])


def test_another_signer_is_refused():
    with pytest.raises(NotGenuine, match=public_key(bytes(32))):
        unseal(seal(bytes(32), b"text"), [PUBLIC])
