"""The table in nftables that cuts a host off.

It drops only while the set `isolated` has elements, and the kernel expires those. So an isolation
ends on time even if the agent is dead.
"""

import math
import re
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vedette_agent.addresses import addresses
from vedette_schema.ranges import RangeSet

TABLE = "inet vedette_isolation"
CHECK_SECONDS = 4
# A larger change does not fit the socket's buffer in a user namespace.
BATCH = 500
# Where /etc/resolv.conf names a local stub, the others name the servers behind it.
RESOLVER_FILES = (
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
    "/run/dnsmasq/resolv.conf",
)

_DELETE = f"table {TABLE}\ndelete table {TABLE}\n"
_DNS = "meta l4proto { tcp, udp }"
_DISCOVERY = """icmpv6 type { nd-router-solicit, nd-router-advert, nd-neighbor-solicit,
    nd-neighbor-advert, mld-listener-query, mld-listener-report, mld2-listener-report } accept"""
# The priorities lie outside NAT's, so the rules see the addresses that programs use.
_DECLARE = f"""table {TABLE} {{
    set isolated {{ type nf_proto; flags timeout; }}
    set lifelines4 {{ type ipv4_addr; flags interval; }}
    set lifelines6 {{ type ipv6_addr; flags interval; }}
    set resolvers4 {{ type ipv4_addr; flags interval; }}
    set resolvers6 {{ type ipv6_addr; flags interval; }}
    chain input {{
        type filter hook input priority 150; policy accept
        iif lo accept
        ip saddr @lifelines4 accept
        ip6 saddr @lifelines6 accept
        ip saddr @resolvers4 {_DNS} th sport {{ 53, 853 }} ct direction reply accept
        ip6 saddr @resolvers6 {_DNS} th sport {{ 53, 853 }} ct direction reply accept
        meta nfproto ipv4 udp sport 67 udp dport 68 accept
        ip6 saddr fe80::/10 udp dport 546 accept
        icmp type destination-unreachable ct state related accept
        icmpv6 type packet-too-big ct state related accept
        {_DISCOVERY}
        meta nfproto @isolated drop
    }}
    chain output {{
        type filter hook output priority -150; policy accept
        oif lo accept
        ip daddr @lifelines4 accept
        ip6 daddr @lifelines6 accept
        ip daddr @resolvers4 {_DNS} th dport {{ 53, 853 }} accept
        ip6 daddr @resolvers6 {_DNS} th dport {{ 53, 853 }} accept
        meta nfproto ipv4 udp sport 68 udp dport 67 accept
        meta nfproto ipv6 udp sport 546 udp dport 547 accept
        {_DISCOVERY}
        meta nfproto @isolated drop
    }}
    chain forward {{
        type filter hook forward priority -150; policy accept
        meta nfproto @isolated drop
    }}
}}
"""


class Isolation:
    def __init__(self) -> None:
        self._applied: tuple[float, set[str], set[str]] | None = None
        self._listing = ""
        self._check_at = 0.0

    def hold(self, deadline: float, lifelines: set[str]) -> None:
        """Put the table in place, or right. `deadline` is by `time.monotonic`."""
        wanted = deadline, lifelines, _resolvers()
        if wanted == self._applied and self._is_intact():
            return
        self._applied = None
        seconds = max(1, math.ceil(deadline - time.monotonic()))
        length = f"{seconds // 3600}h{seconds % 3600}s"
        start = f"add element {TABLE} isolated {{ ipv4 timeout {length}, ipv6 timeout {length} }}\n"
        spared = list(RangeSet.of(lifelines).outermost())
        resolvers = _additions("resolvers", wanted[2])
        # One transaction, so that nothing gets through while the table is replaced.
        _nft(_DELETE + _DECLARE + resolvers + _additions("lifelines", spared[:BATCH]) + start)
        try:
            for first in range(BATCH, len(spared), BATCH):
                _nft(_additions("lifelines", spared[first : first + BATCH]))
        except OSError:
            release()  # fleet may be among those left out
            raise
        self._applied, self._listing = wanted, _listing()

    def _is_intact(self) -> bool:
        if time.monotonic() < self._check_at:
            return True
        self._check_at = time.monotonic() + CHECK_SECONDS
        with suppress(OSError):
            return _listing() == self._listing
        return False


def release() -> None:
    _nft(_DELETE)


def _resolvers() -> set[str]:
    found: list[str] = []
    for name in RESOLVER_FILES:
        with suppress(OSError):
            text = Path(name).read_text(errors="replace")
            found += re.findall(r"^\s*nameserver\s+([0-9A-Fa-f.:]+)", text, re.MULTILINE)
    return addresses(found)


def _additions(name: str, values: Iterable[str]) -> str:
    return "".join(
        f"add element {TABLE} {name}{6 if ':' in each else 4} {{ {each} }}\n" for each in values
    )


def _listing() -> str:
    return re.sub(r" expires \w+", "", _nft(f"list table {TABLE}\n"))


def _nft(script: str) -> str:
    try:
        done = subprocess.run(
            ["nft", "-f", "-"], input=script, capture_output=True, errors="replace", timeout=60
        )
    except FileNotFoundError:
        raise OSError("the program nft is not installed") from None
    except subprocess.TimeoutExpired:
        raise OSError("nft did not answer") from None
    if done.returncode:
        raise OSError(done.stderr.strip().partition("\n")[0][:300] or "nft failed")
    return done.stdout
