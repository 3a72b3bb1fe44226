"""Keeps a public source from sending intel into the operator's own network."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import httpx

from vedette_schema.ip import is_public

Tracer = Callable[[str, dict[str, Any]], Awaitable[None]]


class PrivateRedirect(Exception):
    pass


class HostChain:
    """The hosts that one fetch has reached. After a public one, new private ones are refused."""

    def __init__(self) -> None:
        self._went_public = False
        self._private: set[tuple[str, bytes]] = set()

    def tracer(self, url: httpx.URL) -> Tracer:
        """An httpx `trace` hook that checks each new connection before anything is sent on it.

        It checks the connected address, because resolving the name again could give another.
        """
        host, proxied = url.raw_host.decode(), False

        async def trace(event: str, info: dict[str, Any]) -> None:
            nonlocal proxied
            if event.endswith(".connect_tcp.started"):
                proxied = info["host"] != host
            elif event.endswith(".connect_tcp.complete"):
                stream = info["return_value"]
                peer = stream.get_extra_info("server_addr")[0]
                if not self._admit(url, await _resolve(host) if proxied else [peer]):
                    await stream.aclose()
                    raise PrivateRedirect

        return trace

    def _admit(self, url: httpx.URL, addresses: list[str]) -> bool:
        public, origin = list(map(is_public, addresses)), (url.scheme, url.netloc)
        if not all(public) and self._went_public and origin not in self._private:
            return False
        if any(public) or not addresses:
            self._went_public = True
        else:
            self._private.add(origin)
        return True


async def _resolve(host: str) -> list[str]:
    """Empty for a name that only the proxy can resolve."""
    try:
        found = await asyncio.to_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        return []
    return [str(each[4][0]) for each in found]
