"""An address that names several servers, of which one is the primary and the others stand by."""

import re

import psycopg
from psycopg import ConnectionInfo
from psycopg.conninfo import conninfo_to_dict, make_conninfo

_PLACE = ("host", "hostaddr", "port")
_DEFAULTS = {
    "target_session_attrs": "read-write",
    # Nothing watches over a migration, which would wait two hours for a machine that has gone.
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "4",
}
_FAILURE = re.compile(r"^- host: (.*?), port: (.*?), hostaddr: .*?: (.*)$", re.MULTILINE)


def writable(url: str) -> str:
    """An address that passes over the standbys. Its own parameters win over ours."""
    given = conninfo_to_dict(url)
    if not any("," in str(given.get(name, "")) for name in _PLACE):
        return url
    return make_conninfo(url, **{k: value for k, value in _DEFAULTS.items() if k not in given})


def same_server(url: str, reached: ConnectionInfo) -> str:
    """An address of only the server that was reached, so that no silent one is tried first."""
    given = conninfo_to_dict(url)
    return make_conninfo(
        writable(url), **{name: getattr(reached, name) for name in _PLACE if name in given}
    )


def causes(error: psycopg.Error) -> str:
    """Why each server failed, in one line. The driver's first line tells only of the last."""
    each = [f"{host} port {port}: {why}" for host, port, why in _FAILURE.findall(str(error))]
    return "; ".join(each).replace("'", "") or str(error).strip().partition("\n")[0]
