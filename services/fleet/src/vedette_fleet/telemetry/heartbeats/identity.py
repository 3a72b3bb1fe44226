"""Decides which machine keeps an agent's identity when a host has been cloned. No I/O."""

import msgspec

from vedette_schema.fleet import HostState


class IdentityHolder(msgspec.Struct):
    """The process that holds an agent's identity."""

    run: int
    instance: str | None
    beat: int
    nonce: str | None
    replaced_instance: str | None  # the previous holder, which should have ended
    twin_instance: str | None  # a process that turned out to be a clone


def next_holder(held: IdentityHolder, host: HostState) -> IdentityHolder | None:
    """Who holds the identity after this heartbeat. None if the heartbeat came from a clone."""
    claim = host.run, host.instance, host.beat, host.nonce
    if host.instance is None:
        return held
    if host.instance == held.instance:
        is_next = host.beat > held.beat or host.nonce == held.nonce
        return (
            IdentityHolder(*claim, held.replaced_instance, held.twin_instance) if is_next else None
        )
    if host.instance == held.replaced_instance:
        # The previous holder is still running, so what looked like its restart was a clone
        # starting.
        return IdentityHolder(*claim, None, held.instance)
    if held.instance is None or (host.run > held.run and host.instance != held.twin_instance):
        return IdentityHolder(*claim, held.instance, held.twin_instance)
    return None
