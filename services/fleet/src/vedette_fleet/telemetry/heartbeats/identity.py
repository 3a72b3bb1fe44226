"""Decides which of two machines keeps an identity that was copied. No I/O."""

import msgspec

from vedette_schema.fleet import HostState


class IdentityHolder(msgspec.Struct):
    """The process that holds an agent's identity."""

    run: int
    instance: str | None
    beat: int
    nonce: str | None
    replaced_instance: str | None  # the one that held it before, and should have ended
    twin_instance: str | None  # one that took it from a process that was still running


def next_holder(held: IdentityHolder, host: HostState) -> IdentityHolder | None:
    """None if the identity belongs to another machine."""
    claim = host.run, host.instance, host.beat, host.nonce
    if host.instance is None:
        return held
    if host.instance == held.instance:
        is_next = host.beat > held.beat or host.nonce == held.nonce
        return (
            IdentityHolder(*claim, held.replaced_instance, held.twin_instance) if is_next else None
        )
    if host.instance == held.replaced_instance:
        # What looked like its restart was a copy starting elsewhere.
        return IdentityHolder(*claim, None, held.instance)
    if held.instance is None or (host.run > held.run and host.instance != held.twin_instance):
        return IdentityHolder(*claim, held.instance, held.twin_instance)
    return None
