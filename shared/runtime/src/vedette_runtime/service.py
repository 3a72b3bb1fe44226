"""What a service tells the runtime about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

from litestar import Response, Router

from vedette_runtime.access.keys import Keys
from vedette_runtime.clock import Clock
from vedette_runtime.encryption.rotation import encrypt_migrated
from vedette_runtime.encryption.vault import SecretColumns, Vault
from vedette_runtime.limits.meter import HOUR
from vedette_runtime.runtime import Runtime
from vedette_runtime.settings import S
from vedette_schema.events import ServiceName


@dataclass(frozen=True)
class Service(Generic[S]):
    name: ServiceName
    summary: str
    settings: type[S]
    routers: Sequence[Router]
    wire: Callable[[Runtime, S], None]
    keys: Keys = field(default_factory=Keys)
    secrets: SecretColumns | None = None
    response_class: type[Response[Any]] = Response

    def assemble(self, settings: S, clock: Clock) -> Runtime:
        runtime = Runtime(self.name, settings, clock)
        if self.secrets:
            vault = Vault(settings, self.secrets)
            runtime.provide(vault=vault)
            runtime.repeat("encrypt secrets", lambda: encrypt_migrated(runtime.db, vault), HOUR)
        self.wire(runtime, settings)
        return runtime
