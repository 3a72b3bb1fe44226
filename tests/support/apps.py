"""Litestar apps that serve one runtime after another: building one is a third of a world's cost."""

from collections import defaultdict
from types import SimpleNamespace

from vedette_runtime.web.app import create_app

_idle = defaultdict(list)


class LentApp:
    """`app` serves `runtime`, and no other, until `give_back`."""

    def __init__(self, service, runtime):
        origins = tuple(runtime.settings.cors_origins)
        self._idle = _idle[id(service), origins, tuple(runtime.parts)]
        if self._idle:
            self.app, self._slot = self._idle.pop()
        else:
            # Only what is in the key or is replaced below, so that an app which came to depend on
            # more of its first runtime would fail to build. The service is held to keep its id.
            settings = SimpleNamespace(cors_origins=origins)
            self._slot = SimpleNamespace(parts=runtime.parts, settings=settings, service=service)
            self.app = create_app(service, self._slot)
        self._slot.parts, self._slot.running = runtime.parts, runtime.running

    def give_back(self):
        self._slot.parts = self._slot.running = None
        self._idle.append((self.app, self._slot))
