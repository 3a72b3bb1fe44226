"""Each service's routes, from its app's own table."""

import re
from types import SimpleNamespace

from docs.generate.apps import app_named
from vedette_runtime.web.route_terms import documented

# The paths of other programs' protocols, which have their own errors and parameters.
FOREIGN = ("/taxii2/", "/v1/", "/attributes/", "/servers/", "/users/")


def routes_of(name):
    return [
        SimpleNamespace(
            method=terms.method,
            path=terms.path,
            parameters=re.findall(r"\{(\w+)\}", terms.path),
            needs_session="session" in terms.guard.roles,
            produces=handler.media_type,
            query_names=terms.query.keys(),
            body=terms.data,
        )
        for handler, terms in documented(app_named(name))
    ]
