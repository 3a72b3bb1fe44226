"""The Traffic Light Protocol: who may see a piece of evidence."""

from typing import Literal, get_args

Tlp = Literal["clear", "green", "amber", "amber+strict", "red"]
# What a request may say. `white` is TLP 1's name for `clear`.
GivenTlp = Literal[Tlp, "white"]
# The markings that a feed or an agent may be given.
FeedTlp = Literal["clear", "green", "amber", "amber+strict"]

TLPS: tuple[Tlp, ...] = get_args(Tlp)
FEED_CEILING: FeedTlp = "amber+strict"
RED = TLPS.index("red")


def rank(tlp: GivenTlp | None) -> int:
    """From 0 for `clear`, or for no marking, to 4 for `red`."""
    return 0 if tlp is None or tlp == "white" else TLPS.index(tlp)


def strictest(*markings: GivenTlp | None) -> Tlp:
    return TLPS[max(map(rank, markings), default=0)]
