"""How kinds of bouncer differ, and which kind is asking.

docs/guides/administrator/bouncers.md has the table.
"""

from datetime import timedelta

import msgspec


class Profile(msgspec.Struct, frozen=True):
    name: str
    ban: timedelta = timedelta(hours=4)
    # A whole list includes the removals of this period, for a bouncer that kept its bans through a
    # restart.
    removals: timedelta = timedelta(hours=8)
    # A bouncer never acknowledges, and several may share a cursor, so answers overlap by this.
    repeat: timedelta = timedelta(minutes=1)
    takes_ranges: bool = True


ORDINARY = Profile("ordinary")
# In nftables mode the firewall bouncer skips an address that is already in its set, so a ban cannot
# be renewed. Lifting and adding it again would let the address through in between. So its bans last
# until they are lifted.
NFTABLES = Profile(
    "nftables", ban=timedelta(days=3650), removals=timedelta(days=7), takes_ranges=False
)
# The Traefik plugin polls once a minute, and matches visitors by the exact text of the address.
TRAEFIK = Profile("traefik", repeat=timedelta(minutes=3), takes_ranges=False)


def profile_of(user_agent: str, scopes: str) -> Profile:
    program = user_agent.partition("/")[0].lower()
    if program == "crowdsec-bouncer-traefik-plugin":
        return TRAEFIK
    # The firewall bouncer does not say its mode, so one on ipset or pf asks for ranges by name.
    if program == "crowdsec-firewall-bouncer" and "range" not in scopes.lower().split(","):
        return NFTABLES
    return ORDINARY
