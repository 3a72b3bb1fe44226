"""The app factory."""

from collections.abc import Callable
from typing import Any

from litestar import Litestar
from litestar.di import Provide

from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service
from vedette_runtime.web import audit_log, cors, health, openapi, refusals, route_terms
from vedette_runtime.web.authentication import authentication
from vedette_runtime.web.requests import ApiRequest, prepare, provide_call
from vedette_schema.wire import Timestamp


def create_app(service: Service[Any], runtime: Runtime) -> Litestar:
    """Serve it inside `Conventions`."""
    parts = {name: Provide(_part(runtime, name), sync_to_thread=False) for name in runtime.parts}
    app = Litestar(
        [*service.routers, audit_log.router, health.router],
        dependencies={"call": Provide(provide_call), **parts},
        middleware=[authentication],
        before_request=prepare,
        request_class=ApiRequest,
        response_class=service.response_class,
        type_encoders={Timestamp: str},
        exception_handlers={Exception: refusals.handler(service)},
        lifespan=[lambda _: runtime.running()],
        cors_config=cors.config(runtime.settings),
        openapi_config=openapi.config(service),
        plugins=[openapi.ConstrainedTypes()],
        logging_config=None,
    )
    route_terms.read_terms(app)
    return app


def _part(runtime: Runtime, name: str) -> Callable[[], object]:
    return lambda: runtime.parts[name]
