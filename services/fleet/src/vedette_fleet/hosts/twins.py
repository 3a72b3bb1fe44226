"""Decides which of two machines keeps an identity that was copied. No I/O."""

import msgspec

from vedette_schema.fleet import HostState


class Holder(msgspec.Struct):
    """The process that holds an agent's identity."""

    run: int
    instance: str | None
    replaced_instance: str | None  # the one that held it before, and should have ended
    twin_instance: str | None  # one that took it from a process that was still running


def next_holder(held: Holder, host: HostState) -> Holder | None:
    """None if the identity belongs to another machine."""
    if host.instance in (None, held.instance):
        return held
    if host.instance == held.replaced_instance:
        # What looked like its restart was a copy starting elsewhere.
        return Holder(host.run, host.instance, None, held.instance)
    if held.instance is None or (host.run > held.run and host.instance != held.twin_instance):
        return Holder(host.run, host.instance, held.instance, held.twin_instance)
    return None
