"""Each service's app, built to be described and never started."""

from functools import cache
from typing import Any

from litestar import Litestar

from vedette_account.app import service as account
from vedette_fleet.app import service as fleet
from vedette_intel.app import service as intel
from vedette_runtime.clock import Clock
from vedette_runtime.service import Service
from vedette_runtime.settings import load
from vedette_runtime.web.app import create_app

SERVICES: dict[str, Service[Any]] = {each.name: each for each in (account, intel, fleet)}
_PLACEHOLDERS = {"VEDETTE_DATABASE_URL": "postgresql://unused", "VEDETTE_SECRET_KEY": "unused" * 8}


def unstarted_app(service: Service[Any]) -> Litestar:
    return create_app(service, service.assemble(load(service.settings, _PLACEHOLDERS), Clock()))


@cache
def app_named(name: str) -> Litestar:
    return unstarted_app(SERVICES[name])
