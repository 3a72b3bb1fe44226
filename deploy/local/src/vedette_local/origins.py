"""The console's addresses, as a browser writes them."""

from collections.abc import Iterable

USUAL_PORTS = {"http": 80, "https": 443}


def origin(scheme: str, name: str, port: int) -> str:
    host = f"[{name}]" if ":" in name else name.lower()
    return f"{scheme}://{host}" + ("" if port == USUAL_PORTS[scheme] else f":{port}")


def origins(scheme: str, names: Iterable[str], port: int) -> list[str]:
    """Without wildcards, which would let in every other site of the domain."""
    return [origin(scheme, name, port) for name in names if "*" not in name]
