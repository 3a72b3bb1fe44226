"""A new user's whole way on real processes, and what it leaves behind."""

import base64
import json
import shutil
import subprocess
import time
from pathlib import Path

import psycopg
import pytest

from tests.support.api import Api, soon
from tests.support.people import (
    FORGOT,
    LOGIN,
    ME,
    RESET,
    SETUP,
    VERIFY,
    mailed_token,
    mails_to,
    tokens_in,
)
from tests.support.samples import enrol, submit, threat
from tests.support.stack import running_stack
from vedette_local.database import Server

pytestmark = pytest.mark.slow
EMAIL, FIRST, SECOND = "new@example.com", "the first phrase", "the second phrase"


def oathtool(secret, step=0):
    if not shutil.which("oathtool"):
        pytest.skip("oathtool is not installed")
    command = ["oathtool", "--totp", "--base32", f"--now=@{int(time.time()) + 30 * step}", secret]
    return subprocess.check_output(command, text=True).strip()


def journey(stack, account, intel, fleet):
    """Returns every secret that it met."""
    guest, mail = account.using(None), Path(stack.env["VEDETTE_MAIL_DIR"])
    shown = account.post("/api/org/invitations", {"email": EMAIL, "role": "admin"})["token"]
    invitation = mailed_token(mail, EMAIL, "inv")
    form = {"email": EMAIL, "name": "New", "password": FIRST, "invitation": invitation}
    user = account.using(guest.post("/api/auth/register", form)["token"])

    setup = user.post(SETUP)
    user.post(VERIFY, {"totpCode": oathtool(setup["secret"])})
    by_code = guest.post(LOGIN, form | {"totpCode": oathtool(setup["secret"], 1)})["token"]

    guest.post(FORGOT, {"email": EMAIL})
    reset = mailed_token(mail, EMAIL)
    guest.post(RESET, {"token": reset, "newPassword": SECOND})
    user.refused(401, "GET", ME)
    again = {"email": EMAIL, "password": SECOND, "backupCode": setup["backupCodes"][0]}
    user = account.using(guest.post(LOGIN, again)["token"])
    guest.refused(401, "POST", LOGIN, again | {"password": "a mistyped phrase"})

    keys = {
        role: user.post("/api/keys", {"name": role, "role": role})["key"]
        for role in ("reporter", "enroller", "feed")
    }
    submit(intel.using(keys["reporter"]), threat("203.0.113.5"))
    assert intel.using(None).blocklist(key=keys["feed"]) == ["203.0.113.5"]
    agent = enrol(fleet.using(keys["enroller"]).with_headers(Idempotency_Key="install"))
    agent.api.post(f"{agent.path}/heartbeat")

    soon(lambda: not tokens_in(mails_to(mail, EMAIL), "rst"))
    guest.post(FORGOT, {"email": EMAIL})
    unused = mailed_token(mail, EMAIL)
    pending = user.post("/api/org/invitations", {"email": "later@example.com"})["token"]
    soon(lambda: account.get("/ready")["unpublished"] == 0)
    return [
        *(FIRST, SECOND, "a mistyped phrase", stack.env["VEDETTE_ADMIN_PASSWORD"], stack.token),
        *(shown, invitation, pending, reset, unused, by_code, user.token, agent.agentKey),
        *keys.values(),
        setup["secret"],
        base64.b32decode(setup["secret"]).hex(),
        *setup["backupCodes"],
        *(code.replace("-", "") for code in setup["backupCodes"]),
    ]


def dump(stack):
    passwords = json.loads((stack.dir / "secrets.json").read_text())["postgres"]
    url = Server("127.0.0.1", stack.port + 4, passwords).admin_url("vedette")
    listing = "SELECT schemaname || '.' || relname FROM pg_stat_user_tables"
    with psycopg.connect(url) as connection:
        tables = [name for (name,) in connection.execute(listing)]
        return "".join(
            str(connection.execute(f"SELECT t::text FROM {t} t").fetchall()) for t in tables
        )


def files(folder):
    return "".join(path.read_text("latin-1") for path in folder.rglob("*") if path.is_file())


def test_a_new_user_goes_the_whole_way_and_no_secret_is_kept(tmp_path):
    settings = {"VEDETTE_LOG_LEVEL": "debug"}
    with (
        running_stack(tmp_path, environment=settings) as stack,
        stack.client("account", "") as account,
        stack.client("intel", "") as intel,
        stack.client("fleet", "") as fleet,
    ):
        secrets = journey(stack, *(Api(client, stack.token) for client in (account, intel, fleet)))
        places = {"database": dump(stack)}
    places |= {name: files(stack.dir / name) for name in ("nats", "logs")}

    # Each place really holds the journey's traces, so that finding nothing means something.
    assert EMAIL in places["database"]
    assert EMAIL in places["nats"]
    assert RESET in places["logs"]
    forms = [form for secret in secrets for form in (secret, secret.encode().hex())]
    assert [(name, form) for name, text in places.items() for form in forms if form in text] == []
