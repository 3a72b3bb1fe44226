"""`python -m tests.support.ordinary_handlers NAME serve`: a service with no plain ASGI route."""

import sys
from importlib import import_module

from vedette_runtime.web import hot_routes

if __name__ == "__main__":
    hot_routes.plain_asgi = lambda app: app
    import_module(f"vedette_{sys.argv.pop(1)}.cli").main()
