"""What the agent tells fleet of itself and its host."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from vedette_agent import VERSION, host
from vedette_agent.addresses import addresses
from vedette_agent.blocking.enforcement import Enforcement
from vedette_agent.blocking.protection import Protection
from vedette_agent.detectors import Detectors
from vedette_agent.health import Health
from vedette_agent.link.membership import Identity
from vedette_agent.responses.responder import Responder
from vedette_client.connection import LOOPBACK
from vedette_schema import ip
from vedette_schema.fleet import MAX_ADDRESSES, Capabilities, Heartbeat, HostState

_MAX_PROBLEMS = 20
_MAX_NAMES = 100


def first_hop(fleet_url: str) -> str | None:
    """The host that the agent connects to: fleet, or the proxy that the environment names."""
    url, proxies = urlsplit(fleet_url.strip()), getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.hostname in LOOPBACK or proxy_bypass(url.netloc):
        return url.hostname
    return urlsplit(proxy if "://" in proxy else f"//{proxy}").hostname


class Heartbeats:
    def __init__(
        self,
        fleet_url: str,
        health: Health,
        protection: Protection,
        enforcement: Enforcement,
        detectors: Detectors,
        responder: Responder,
    ) -> None:
        self._fleet_host = first_hop(fleet_url)
        self._health = health
        self._protection = protection
        self._enforcement = enforcement
        self._detectors = detectors
        self._responder = responder
        self._own: set[str] = set()

    def find_own_addresses(self) -> None:
        with suppress(OSError):
            self._own = host.own_addresses()
        self._protection.set_addresses(self._own, None)

    def find_fleet(self) -> None:
        # When the name does not resolve, the addresses last known stay spared.
        with suppress(OSError):
            found = socket.getaddrinfo(self._fleet_host, None, type=socket.SOCK_STREAM)
            self._protection.set_addresses(self._own, addresses(str(each[4][0]) for each in found))

    def capabilities(self) -> Capabilities:
        return Capabilities(
            detects=self._detectors.detects()[:_MAX_NAMES],
            actions=self._responder.actions,
            conditions=self._responder.has_conditions,
            logs=[each.name for each in self._detectors.watcher.logs()][:_MAX_NAMES],
            rules=self._detectors.rules(),
        )

    def policy_problems(self) -> list[str]:
        return [*self._protection.plan.problems, *self._responder.problems()]

    def farewell(self, identity: Identity, hostname: str) -> Heartbeat:
        """The last heartbeat. It says not enforcing, since nothing will check nftables now."""
        beat, stopped = self.heartbeat(identity, hostname), "The agent has been stopped."
        if state := beat.host:
            state.enforcing = state.watching = False
            state.enforcement_error = state.watch_error = stopped
        return beat

    def heartbeat(self, identity: Identity, hostname: str) -> Heartbeat:
        """Without the host's load, so that comparing two shows whether anything has changed."""
        # Read the version first, so that a new one is never paired with an older success.
        version, plan = self._enforcement.version, self._protection.plan
        enforcing, enforcement_error = self._enforcement.status()
        watching, watch_error = self._detectors.watcher.status()
        public_first = sorted(self._own, key=lambda each: (not ip.is_public(each), each))
        state = HostState(
            hostname=hostname,
            run=identity.run,
            instance=identity.instance,
            addresses=public_first[:MAX_ADDRESSES],
            never_block=self._protection.never_block[:MAX_ADDRESSES],
            vouches=self._protection.vouches,
            enforcing=enforcing,
            enforcement_error=enforcement_error,
            watching=watching,
            watch_error=watch_error,
            problems=list(self._health.problems("state").values())[:_MAX_PROBLEMS],
            capabilities=self.capabilities(),
        )
        return Heartbeat(
            version=VERSION,
            policy_version=plan.version,
            policy_error="; ".join(self.policy_problems()) or None,
            bundle_version=version,
            host=state,
        )
