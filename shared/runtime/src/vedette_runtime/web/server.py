"""Serves a service with granian."""

import asyncio
import os
import resource
import signal
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import structlog
from granian import Granian
from granian.constants import HTTPModes, Interfaces, SSLProtocols
from granian.http import HTTP1Settings
from granian.log import LogLevels
from litestar import Litestar

from vedette_runtime.clock import Clock
from vedette_runtime.collector import Collector
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service
from vedette_runtime.settings import BadSetting, Settings
from vedette_runtime.telemetry import logs, metrics
from vedette_runtime.web import draining, sockets
from vedette_runtime.web.app import create_app

logger = structlog.get_logger()
# Only a reader that has stalled keeps a worker this long.
_KILL_AFTER_SECONDS = 5
_UNSENT_OPTION = socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT
_UNSENT_BYTES = 64 * 1024
_THROUGH_THE_ROOT_LOGGER = {"loggers": {"_granian": {"handlers": [], "propagate": True}}}


def serve(service: Service[Any], settings: Settings) -> None:
    address = _free_address(settings)
    _raise_file_limit(settings.max_connections + 1024)
    server = Granian(
        service.name,
        address=address,
        port=settings.port,
        interface=Interfaces.ASGI,
        workers=settings.workers,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=int(settings.body_timeout_seconds * 1000)),
        websockets=False,
        backlog=4096,
        # At this many connections, idle ones too, granian stops accepting.
        backpressure=settings.max_connections,
        ssl_cert=Path(settings.tls_cert) if settings.tls_cert else None,
        ssl_key=Path(settings.tls_key) if settings.tls_key else None,
        ssl_protocol_min=SSLProtocols.tls12,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=_KILL_AFTER_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig=_THROUGH_THE_ROOT_LOGGER,
    )
    logger.info("serving", address=address, port=settings.port, workers=settings.workers)
    with tempfile.TemporaryDirectory(prefix="vedette-metrics-") as folder:
        os.environ[metrics.FOLDER_VARIABLE] = folder
        loader = partial(_worker_app, service, settings, os.getpid())
        server.serve(target_loader=loader, wrap_loader=False)


def _worker_app(service: Service[Any], settings: Settings, master: int) -> Litestar:
    logs.configure(service.name, settings.log_level)
    runtime = service.assemble(settings, Clock())

    async def end_with_the_master() -> None:
        if os.getppid() != master:
            signal.raise_signal(signal.SIGTERM)

    async def settle() -> None:
        _chain_signals(runtime)
        _limit_unsent_bytes()
        Collector().start()
        # While a thread parses a file, the loop waits this long for the GIL after each system call.
        sys.setswitchinterval(0.0002)

    runtime.repeat("watch the master", end_with_the_master, 1)
    app = create_app(service, runtime)
    app.on_startup.append(settle)
    return app


def _chain_signals(runtime: Runtime) -> None:
    """SIGTERM drains, and then becomes SIGINT, at which granian stops."""
    loop, earlier = asyncio.get_running_loop(), signal.getsignal(signal.SIGINT)

    def drain() -> None:
        seconds = draining.SECONDS if draining.ignore_new_connections() else 0
        loop.call_later(seconds, signal.raise_signal, signal.SIGINT)

    def stop(number: int, frame: FrameType | None) -> None:
        # granian waits for open requests before it ends the lifespan, so streams must end first.
        loop.call_soon_threadsafe(runtime.stop_soon)
        loop.call_soon_threadsafe(_lift_the_limit)
        if callable(earlier):
            earlier(number, frame)

    loop.add_signal_handler(signal.SIGTERM, drain)
    signal.signal(signal.SIGINT, stop)


def _limit_unsent_bytes(tries: int = 50) -> None:
    """The kernel would take 4 MB for each reader at once, and other answers would wait meanwhile.

    Connections inherit the limit from the listening socket, which opens just after start-up.
    """
    if tries and not sockets.set_option(*_UNSENT_OPTION, _UNSENT_BYTES, listening=True):
        asyncio.get_running_loop().call_later(0.02, _limit_unsent_bytes, tries - 1)


def _lift_the_limit() -> None:
    """What the kernel holds for a slow reader is still sent once the worker has ended."""
    sockets.set_option(*_UNSENT_OPTION, 0, listening=False)


def _free_address(settings: Settings) -> str:
    """granian would share a taken port without a word."""
    try:
        family, *_, address = socket.getaddrinfo(settings.host, settings.port)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise BadSetting(
            f"VEDETTE_HOST and VEDETTE_PORT: cannot listen on {settings.host}:{settings.port}: "
            f"{error.strerror}"
        ) from None
    return str(address[0])


def _raise_file_limit(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < wanted:
        reachable = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (reachable, hard))
