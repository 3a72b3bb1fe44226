"""What users do: read mail, join, sign in and use two-factor."""

import email
import email.policy
import re
from contextlib import suppress

import pyotp

from tests.support.api import soon
from tests.support.samples import PASSWORD, fresh, sign_up

LOGIN, ME = "/api/auth/login", "/api/auth/me"
FORGOT, RESET = "/api/auth/forgot-password", "/api/auth/reset-password"
SETUP, VERIFY, DISABLE = (f"/api/auth/totp/{step}" for step in ("setup", "verify", "disable"))


def parse(raw):
    return email.message_from_bytes(raw, policy=email.policy.default)


def mails_to(folder, address):
    contents = []
    for file in sorted(folder.glob("*.eml")):
        with suppress(FileNotFoundError):  # its token has just ended
            contents.append(file.read_bytes())
    return [parse(raw) for raw in contents if f"To: {address}\r\n".encode() in raw]


def tokens_in(mails, prefix):
    text = "\n".join(mail.get_content() for mail in mails)
    return re.findall(rf"^({prefix}_\S+)\r?$", text, re.MULTILINE)


def mailed_token(folder, address, prefix="rst", number=1):
    soon(lambda: len(tokens_in(mails_to(folder, address), prefix)) >= number)
    return tokens_in(mails_to(folder, address), prefix)[number - 1]


def all_mail_sent(world):
    soon(lambda: world.sql("account", "SELECT count(*) FROM outbox") == [(0,)])


def join(world, admin, role):
    """A new member of the organisation that `admin`, a client of account, belongs to."""
    address = f"{fresh(role)}@example.com"
    if (me := admin.send("GET", ME)).is_success and not me.json()["data"]["emailVerified"]:
        verify(world, admin)
    admin.post("/api/org/invitations", {"email": address, "role": role})
    return sign_up(world, email=address, invitation=mailed_token(world.mail, address, "inv"))


def verify(world, account):
    """Follow the verification mail of the user whose client of account this is."""
    token = mailed_token(world.mail, account.get(ME)["email"], "ver")
    account.post("/api/auth/verify-email", {"token": token})


def verified(world, **fields):
    """As `sign_up`, with the address verified and the mail about that gone from the folder."""
    user = sign_up(world, **fields)
    verify(world, user.account)
    soon(lambda: not tokens_in(mails_to(world.mail, user.email), "ver"))
    return user


def reset_token(world, user):
    world.account.using(None).post(FORGOT, {"email": user.email})
    return mailed_token(world.mail, user.email)


def key_of(api, role):
    return api.post("/api/keys", {"name": role, "role": role})["key"]


def credentials(user, **fields):
    return {"email": user.email, "password": PASSWORD} | fields


def code(world, setup, step=0):
    return pyotp.TOTP(setup["secret"]).at(int(world.clock.seconds()) + 30 * step)


def wrong_code(world, setup):
    valid = {code(world, setup, step) for step in range(-2, 3)}
    return next(digit * 6 for digit in "123456" if digit * 6 not in valid)


def enable_totp(world, user):
    setup = user.account.post(SETUP)
    setup["spent"] = code(world, setup)
    user.account.post(VERIFY, {"totpCode": setup["spent"]})
    return setup
