"""Lines as each server writes them. A time is in seconds from START."""

import json
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from vedette_agent.logs.replay import replay
from vedette_agent.parsers.library import Library

LIBRARY = Library()
START = datetime(2026, 3, 7, 13, tzinfo=UTC)
ATTACKER, VICTIM, PROXY = "203.0.113.5", "198.51.100.1", "192.0.2.80"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

SHOP = r"""
service = "shop"
lines = ['(?P<time>\S+) [A-Z]+ (?P<text>.*)']

[[detection]]
event = "brute_force"
pattern = 'wrong password for (?P<user>.*) from {{address}}'

[[example]]
line = '2026-03-07T13:06:56Z WARN wrong password for alice from 203.0.113.5'
event = "brute_force"
address = "203.0.113.5"
user = "alice"
"""


class Request(NamedTuple):
    path: str
    status: int = 200
    method: str = "GET"
    agent: str = BROWSER
    referer: str = ""
    user: str = ""
    address: str = ATTACKER
    forwarded: str = ""


def replayed(lines, *, library=LIBRARY, proxies=()):
    return replay(lines, library, proxies, [])


def _at(seconds):
    return START + timedelta(seconds=seconds)


def _escaped(text):
    return text.replace("\\", r"\x5C").replace('"', r"\x22") or "-"


def _common(r, seconds, escape=_escaped):
    return (
        f"{r.address} - {escape(r.user)} [{_at(seconds):%d/%b/%Y:%H:%M:%S %z}] "
        f'"{r.method} {escape(r.path)} HTTP/1.1" {r.status} 9'
    )


def _combined(r, seconds, escape=_escaped):
    return f'{_common(r, seconds, escape)} "{escape(r.referer)}" "{escape(r.agent)}"'


def _caddy(r, seconds):
    headers = {"User-Agent": r.agent, "Referer": r.referer, "X-Forwarded-For": r.forwarded}
    headers = {name: [value] for name, value in headers.items() if value}
    request = {"remote_ip": r.address, "method": r.method, "uri": r.path}
    refused = r.status == 401
    return json.dumps(
        {
            "ts": _at(seconds).timestamp(),
            "request": request | {"headers": headers | ({"Authorization": []} if r.user else {})},
            "user_id": "" if refused else r.user,
            "status": r.status,
            "resp_headers": {"Www-Authenticate": ['Basic realm="x"']} if refused else {},
        }
    )


def _traefik_json(r, seconds):
    return json.dumps(
        {
            "ClientAddr": f"{r.address}:4022",
            "ClientHost": r.forwarded or r.address,
            "ClientUsername": r.user or "-",
            "DownstreamStatus": r.status,
            "RequestMethod": r.method,
            "RequestPath": r.path,
            "StartUTC": _at(seconds).isoformat(),
            "request_User-Agent": r.agent,
            "request_Referer": r.referer,
        }
    )


FORMATS = {
    "common": _common,
    "combined": _combined,
    "virtual host": lambda r, seconds: f"example.com:443 {_combined(r, seconds)}",
    "nginx main": lambda r, seconds: f'{_combined(r, seconds)} "{_escaped(r.forwarded)}"',
    "caddy": _caddy,
    "traefik-json": _traefik_json,
    "traefik-common": lambda r, seconds: (
        f'{_combined(r, seconds, lambda text: text or "-")} 2 "site@file" "-" 0ms'
    ),
}


def web_log(form, requests, every=1):
    return [FORMATS[form](each, number * every) for number, each in enumerate(requests)]


def syslog(seconds, program, text):
    return f"{_at(seconds).isoformat()} mail {program}: {text}"


MAIL = {
    "postfix": lambda seconds, user: syslog(
        seconds,
        "postfix/smtpd[208]",
        f"warning: unknown[{ATTACKER}]: SASL LOGIN authentication failed: (reason unavailable), "
        f"sasl_username={user}",
    ),
    "dovecot": lambda seconds, user: syslog(
        seconds,
        "dovecot",
        "imap-login: Disconnected: Connection closed (auth failed, 1 attempts in 2 secs): "
        f"user=<{user}>, method=PLAIN, rip={ATTACKER}, lip=192.0.2.1, TLS, session=<UTaSGMtj>",
    ),
}


def ssh_failure(seconds, address=ATTACKER, user="root"):
    return syslog(seconds, "sshd[12]", f"Failed password for {user} from {address} port 4022 ssh2")


def shop_failure(seconds):
    return f"{_at(seconds).isoformat()} WARN wrong password for alice from {ATTACKER}"
