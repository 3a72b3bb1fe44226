"""Litestar under granian with nothing of Vedette's."""

import gc

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from litestar import Litestar


def serve(routes, port):
    """With the options and the collector settings that Vedette's own server has."""

    def settle():
        gc.freeze()
        gc.set_threshold(10_000, 3, 5)

    server = Granian(
        "bare",
        address="127.0.0.1",
        port=port,
        interface=Interfaces.ASGI,
        workers=1,
        http=HTTPModes.http1,
        websockets=False,
        backlog=4096,
        backpressure=32_768,
        workers_kill_timeout=4,
        log_level=LogLevels.error,
    )
    server.serve(target_loader=lambda: Litestar(routes, on_startup=[settle]), wrap_loader=False)
