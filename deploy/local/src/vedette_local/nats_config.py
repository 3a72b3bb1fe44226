"""The NATS configuration: one user a service, each confined to its own subjects."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from vedette_local.topology import FOLLOWS, SERVICES


def may_publish(service: str) -> list[str]:
    subjects = [f"vedette.{service}.events"]
    subjects += [
        f"$JS.API.STREAM.{verb}.{_stream(service)}" for verb in ("CREATE", "UPDATE", "INFO")
    ]
    for owner in FOLLOWS[service]:
        consumer = f"{_stream(owner)}.{service}"
        subjects += [
            f"vedette.{owner}.ask.{service}",
            f"$JS.API.CONSUMER.CREATE.{consumer}",
            f"$JS.API.CONSUMER.CREATE.{consumer}.>",
            f"$JS.API.CONSUMER.DURABLE.CREATE.{consumer}",
            f"$JS.API.CONSUMER.INFO.{consumer}",
            f"$JS.API.CONSUMER.MSG.NEXT.{consumer}",
            f"$JS.ACK.{consumer}.>",
        ]
    return subjects


def may_subscribe(service: str) -> list[str]:
    return [f"vedette.{service}.events", f"vedette.{service}.ask.*", f"_INBOX_{service}.>"]


def nats_config(passwords: Mapping[str, str], *, host: str, port: int, store: str) -> str:
    """The text of the server's configuration file, whose format takes JSON."""
    users = [
        {
            "user": service,
            "password": passwords[service],
            "permissions": {
                "publish": {"allow": may_publish(service)},
                "subscribe": {"allow": may_subscribe(service)},
                # NATS remembers each message that may be answered, and past 4,096 it goes through
                # them all for every new one. No service waits over 2 s for an answer.
                "allow_responses": {"max": 1, "expires": "3s"},
            },
        }
        for service in SERVICES
    ]
    config = {
        "host": host,
        "port": port,
        "jetstream": {"store_dir": store},
        "authorization": {"users": users},
    }
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"  # NATS reads no \u escapes.


def nats_urls(passwords: Mapping[str, str], *, host: str, port: int) -> dict[str, str]:
    return {
        service: f"nats://{service}:{quote(passwords[service], safe='')}@{host}:{port}"
        for service in SERVICES
    }


def _stream(service: str) -> str:
    return f"VEDETTE_{service.upper()}"
