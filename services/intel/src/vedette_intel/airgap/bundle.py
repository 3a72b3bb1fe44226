"""A bundle: a line that names the format, the head, then one entry a line, all signed."""

import io
import itertools
from collections.abc import Collection, Iterator
from typing import IO, Annotated, Literal

import msgspec

from vedette_intel.campaigns.correlation.facts import Facts
from vedette_runtime.errors import Invalid
from vedette_schema import signing
from vedette_schema.airgap import BundleHead
from vedette_schema.feeds import Family
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.markings import rank
from vedette_schema.wire import Object, Timestamp, decode, decoder, encode

# This line is signed too, so that nothing else signed with the same key can pass for a bundle.
_FORMAT = b"vedette-airgap 1\n"


class Entry(msgspec.Struct, tag_field="kind", gc=False):
    key: str


class Scored(Entry):
    type: IndicatorType
    level: float
    first_seen: Timestamp
    last_seen: Timestamp
    categories: list[Category] = []
    campaigns: list[str] = []
    metadata: Object = {}


class Listed(Scored, tag="indicator"):
    pass


class Marked(Scored, tag="marked", kw_only=True):
    """A separate kind, so that a release without markings refuses it rather than publishing it."""

    tlp: Literal["green", "amber", "amber+strict"]


class Campaign(Entry, tag="campaign"):
    facts: Facts
    description: str | None = None


class Rule(Entry, tag="rule"):
    family: Family
    id: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}\Z")]
    name: str
    content: str


class Removal(Entry, tag="removal"):
    of: Literal["indicator", "campaign", "rule"]


class Bundle(msgspec.Struct):
    head: BundleHead
    file: IO[bytes]
    start: int  # where the entries begin

    def entries(self) -> Iterator[Entry]:
        self.file.seek(self.start)
        return map(decoder(Listed | Marked | Campaign | Rule | Removal).decode, self.file)


def write(private_key: bytes, head: BundleHead, entries: IO[bytes]) -> tuple[int, Iterator[bytes]]:
    """The size and the blocks of a bundle of these lines. Call it from a thread."""
    opening = b"".join([_FORMAT, encode(head), b"\n"])
    size = len(opening) + entries.seek(0, io.SEEK_END)

    def content() -> Iterator[bytes]:
        entries.seek(0)
        yield opening
        yield from signing.blocks(entries)

    signature = signing.head_for(private_key, content(), size)
    return len(signature) + size, itertools.chain([signature], content())


def read(file: IO[bytes], trusted_keys: Collection[str]) -> Bundle:
    """Checks the signature and every line. It takes long, so call it from a thread."""
    try:
        signing.verify(file, trusted_keys)
    except signing.NotGenuine as error:
        raise Invalid(f"Nothing was changed: the bundle {error}.", "not_genuine") from None
    try:
        if file.read(len(_FORMAT)) != _FORMAT:
            raise ValueError("it is no bundle, or one of a later release")
        bundle = Bundle(decode(file.readline(), BundleHead), file, file.tell())
        for entry in bundle.entries():
            if isinstance(entry, Marked) and rank(entry.tlp) > rank(bundle.head.max_tlp):
                raise ValueError("an entry is marked more strictly than its head says")
    except (ValueError, msgspec.DecodeError) as error:
        message = f"Nothing was changed: the file is signed but cannot be read: {error}."
        raise Invalid(message, "unreadable_file") from None
    return bundle
