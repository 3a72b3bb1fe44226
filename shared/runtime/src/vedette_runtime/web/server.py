"""Serves a service with granian."""

import asyncio
import gc
import os
import resource
import signal
import socket
import tempfile
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import FrameType
from typing import Any

import structlog
from granian import Granian
from granian.constants import HTTPModes, Interfaces, SSLProtocols
from granian.http import HTTP1Settings
from granian.log import LogLevels

from vedette_runtime.clock import Clock
from vedette_runtime.db.siblings import Siblings, create_mark
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service
from vedette_runtime.settings import BadSetting, Settings
from vedette_runtime.telemetry import logs
from vedette_runtime.web.app import create_app
from vedette_runtime.web.middleware import Conventions

logger = structlog.get_logger()
# How long a stopping worker may take over its last requests.
_FINISH_SECONDS = 5
_THROUGH_THE_ROOT_LOGGER = {"loggers": {"_granian": {"handlers": [], "propagate": True}}}


def serve(service: Service[Any], settings: Settings) -> None:
    address = _free_address(settings)
    _raise_file_limit(settings.max_connections + 1024)
    server = Granian(
        f"vedette_{service.name}.app:service",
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
        workers_kill_timeout=settings.drain_seconds + _FINISH_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig=_THROUGH_THE_ROOT_LOGGER,
    )
    logger.info("serving", address=address, port=settings.port, workers=settings.workers)
    with tempfile.TemporaryDirectory(prefix="vedette-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        mark = create_mark(Path(folder))
        server.serve(target_loader=partial(_worker_app, settings, os.getpid(), mark))


def _worker_app(settings: Settings, master: int, mark: Path, target: str) -> Conventions:
    service: Service[Any] = resolve_name(target)
    logs.configure(service.name, settings.log_level)
    runtime = service.assemble(settings, Clock())
    if settings.workers > 1:
        runtime.siblings = Siblings(runtime.db, mark)

    async def end_with_the_master() -> None:
        if os.getppid() != master:
            signal.raise_signal(signal.SIGINT)

    async def tune_the_process() -> None:
        _handle_signals(runtime)
        # Start-up's objects never die, so no collection need scan them again.
        gc.freeze()
        # A burst of requests must not start a collection, and a full one stalls a large fleet.
        gc.set_threshold(30_000, 1, 50)

    runtime.repeat("watch the master", end_with_the_master, 1)
    app = create_app(service, runtime)
    app.on_startup.append(tune_the_process)
    return Conventions(app, runtime)


def _handle_signals(runtime: Runtime) -> None:
    """SIGTERM first fails /ready. After the drain it becomes SIGINT, at which granian stops."""
    loop, granians = asyncio.get_running_loop(), signal.getsignal(signal.SIGINT)

    def drain() -> None:
        runtime.draining = True
        loop.call_later(runtime.settings.drain_seconds, signal.raise_signal, signal.SIGINT)

    def stop(number: int, frame: FrameType | None) -> None:
        # granian waits for open requests before it ends the lifespan, so streams must end first.
        loop.call_soon_threadsafe(runtime.stop_soon)
        if callable(granians):
            granians(number, frame)

    loop.add_signal_handler(signal.SIGTERM, drain)
    signal.signal(signal.SIGINT, stop)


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
