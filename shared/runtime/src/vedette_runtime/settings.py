"""Settings, read from `VEDETTE_*` environment variables."""

import ipaddress
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, inspect

from vedette_runtime.decoding.lenient import choices, describe, strip

S = TypeVar("S", bound="Settings")
KIB = 1024
MIB = 1024 * KIB
# The longest retention. A far longer one would overflow when subtracted from today's date.
MAX_DAYS = 36_500
_SHORTEST_KEY = 32


class BadSetting(Exception):
    """A setting that stops the start. The message begins with its name."""


def about(
    text: str, *, least: float | None = None, most: float | None = None, env: str | None = None
) -> Meta:
    """Describe a setting. The reference in the docs is made from these."""
    return Meta(description=text, ge=least, le=most, extra={"env": env} if env else None)


class Settings(msgspec.Struct, kw_only=True, frozen=True):
    database_url: Annotated[str, about("PostgreSQL address, with the service's own role.")]
    database_connections: Annotated[int, about("Pool size of each worker.", least=2)] = 10
    nats_url: Annotated[
        tuple[str, ...], about("NATS addresses, with the service's own user. None: run alone.")
    ] = ()
    nats_replicas: Annotated[int, about("Copies of the stream in a NATS cluster.", least=1)] = 1
    host: Annotated[str, about("Address to listen on.")] = "127.0.0.1"
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 8080
    workers: Annotated[
        int,
        about(
            "Worker processes. `vedette up` gives intel and fleet one per two cores, up to 4.",
            least=1,
        ),
    ] = 1
    drain_seconds: Annotated[
        int, about("How long it serves on after SIGTERM, while `/ready` answers 503.", least=0)
    ] = 1
    max_connections: Annotated[int, about("Open connections per worker.", least=16)] = 32_768
    tls_cert: Annotated[str | None, about("Certificate chain (PEM file), to serve HTTPS.")] = None
    tls_key: Annotated[str | None, about("Its private key (PKCS#8 PEM file).")] = None
    trusted_proxies: Annotated[
        tuple[str, ...], about("Addresses or ranges whose X-Forwarded-For counts.")
    ] = ()
    cors_origins: Annotated[tuple[str, ...], about("Origins that browsers may call from.")] = ()
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], about("At debug, every request is logged.")
    ] = "info"
    secret_key: Annotated[
        str | None,
        about("Encrypts channels and subscriptions, which need it. 32 or more random characters."),
    ] = None
    old_secret_keys: Annotated[
        tuple[str, ...], about("Earlier keys, until `rotate-secrets` has run.")
    ] = ()
    metrics_token: Annotated[str | None, about("A bearer token that opens /metrics only.")] = None
    max_body_bytes: Annotated[int, about("Largest JSON body.", least=KIB)] = MIB
    body_timeout_seconds: Annotated[
        float, about("Longest wait for headers, and how far a body may fall behind.", least=0.1)
    ] = 30
    requests_per_minute: Annotated[
        int, about("Per credential or anonymous address, on fleet and account.", least=1)
    ] = 6000
    log_days: Annotated[
        int, about("How long the log and the stream are kept.", least=1, most=MAX_DAYS)
    ] = 7
    audit_days: Annotated[
        int, about("How long audit entries are kept.", least=1, most=MAX_DAYS)
    ] = 365

    def __post_init__(self) -> None:
        check_ranges("VEDETTE_TRUSTED_PROXIES", self.trusted_proxies)
        key = self.secret_key
        if key and (len(key) < _SHORTEST_KEY or key.replace(",", " ").split()[1:]):
            raise BadSetting(
                f"VEDETTE_SECRET_KEY: needs {_SHORTEST_KEY} or more characters, and no space or "
                "comma. `openssl rand -hex 32` makes one."
            )
        if (self.tls_cert is None) != (self.tls_key is None):
            raise BadSetting("VEDETTE_TLS_CERT and VEDETTE_TLS_KEY: set both or neither")
        for name, path in (("CERT", self.tls_cert), ("KEY", self.tls_key)):
            if path and not Path(path).is_file():
                raise BadSetting(f"VEDETTE_TLS_{name}: {path} is not a file")
        if not all(map(_is_nats_url, self.nats_url)):
            raise BadSetting("VEDETTE_NATS_URL: expected nats://user:password@host:port")


def _is_nats_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("nats", "tls") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def check_ranges(name: str, ranges: tuple[str, ...]) -> None:
    for text in ranges:
        try:
            ipaddress.ip_network(text, strict=False)
        except ValueError:
            raise BadSetting(f'{name}: "{text}" is not an address or a range') from None


def variables(kind: type[Settings]) -> Iterator[tuple[str, inspect.Field]]:
    """Each setting's field, with the name of its environment variable."""
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    for field in info.fields:
        extra = field.type.extra if isinstance(field.type, inspect.Metadata) else None
        yield (extra or {}).get("env") or f"VEDETTE_{field.name.upper()}", field


def load(kind: type[S], environ: Mapping[str, str]) -> S:
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    values = {}
    for name, field in variables(kind):
        if text := _read(name, environ):
            values[field.name] = _convert(name, text, field.type, types[field.name])
        elif field.required:
            raise BadSetting(f"{name}: must be set")
    return kind(**values)


def _read(name: str, environ: Mapping[str, str]) -> str:
    text, path = environ.get(name, ""), environ.get(f"{name}_FILE")
    if not path:
        return text.strip()
    if text:
        raise BadSetting(f"{name} and {name}_FILE: set only one")
    try:
        return Path(path).read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise BadSetting(f"{name}_FILE: cannot read {path}: {error}") from None


def _convert(name: str, text: str, info: inspect.Type, annotation: Any) -> Any:
    if choices(info):
        text = text.lower()
    many = isinstance(strip(info), inspect.VarTupleType)
    value = text.replace(",", " ").split() if many else text
    try:
        return msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        cause = f"expected one of {', '.join(choices(info))}" if choices(info) else describe(error)
        raise BadSetting(f"{name}: {cause}") from None
