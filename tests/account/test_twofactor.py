from functools import partial
from xml.etree import ElementTree

import pytest

from tests.support.api import soon
from tests.support.people import (
    DISABLE,
    LOGIN,
    ME,
    SETUP,
    VERIFY,
    all_mail_sent,
    code,
    credentials,
    enable_totp,
    mails_to,
    verified,
    wrong_code,
)
from tests.support.samples import PASSWORD, sign_up, together
from vedette_account.authentication.twofactor import codes
from vedette_schema.wire import Timestamp

RFC_6238_SECRET = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"


def test_a_code_holds_one_step_either_way_and_never_again():
    def step(seconds, spent=0):
        return codes.matching_step(RFC_6238_SECRET, "081 804", Timestamp.of(seconds), spent)

    own = 1111111109 // 30
    assert [step(1111111109 + 30 * shift) for shift in range(-2, 3)] == [None, own, own, own, None]
    assert step(1111111109, spent=own) is None


def test_the_right_password_then_needs_a_second_factor(world, guest, user):
    setup = enable_totp(world, user)
    assert guest.refused(401, "POST", LOGIN, credentials(user))["code"] == "totp_required"
    for bad in (wrong_code(world, setup), setup["spent"], "١٢٣٤٥٦"):
        refusal = guest.refused(401, "POST", LOGIN, credentials(user, totpCode=bad))
        assert refusal["code"] == "totp_invalid"
    good = code(world, setup, 1)
    wrong_password = credentials(user, password="not this one", totpCode=good)
    assert guest.refused(401, "POST", LOGIN, wrong_password)["code"] == "invalid_credentials"
    assert guest.post(LOGIN, credentials(user, totpCode=good))["user"]["totpEnabled"] is True


@pytest.mark.parametrize("field", ["totpCode", "backupCode"])
def test_simultaneous_logins_with_one_code_give_one_session(world, guest, user, field):
    setup = enable_totp(world, user)
    value = code(world, setup, 1) if field == "totpCode" else setup["backupCodes"][0].upper()
    attempt = partial(guest.status, "POST", LOGIN, credentials(user, **{field: value}))
    assert sorted(together(*[attempt] * 4)) == [200, 401, 401, 401]


def test_setup_replaces_a_pending_secret_but_never_an_enabled_one(world, guest, user):
    assert (
        user.account.refused(400, "POST", VERIFY, {"totpCode": "123456"})["code"]
        == "totp_not_set_up"
    )
    abandoned, setup = user.account.post(SETUP), enable_totp(world, user)
    user.account.refused(409, "POST", SETUP)
    guest.refused(401, "POST", LOGIN, credentials(user, backupCode=abandoned["backupCodes"][0]))
    guest.post(LOGIN, credentials(user, totpCode=code(world, setup, 1)))


def test_the_otpauth_url_is_escaped_and_the_qr_code_is_an_image(make_world):
    user = sign_up(make_world("account", totp_issuer="Acme SOC"), email="a+tag@example.com")
    setup = user.account.post(SETUP)
    query = f"secret={setup['secret']}&issuer=Acme%20SOC"
    assert setup["otpauthUrl"] == f"otpauth://totp/Acme%20SOC:a%2Btag@example.com?{query}"
    assert "=" not in setup["secret"]
    assert ElementTree.fromstring(setup["qrSvg"]).tag == "{http://www.w3.org/2000/svg}svg"


def test_each_change_sends_a_notice_and_moves_the_organisations_count(world, guest):
    user = verified(world)
    old = enable_totp(world, user)["backupCodes"]
    assert user.account.get("/api/org")["membersWithTotp"] == 1
    new = user.account.post("/api/auth/totp/backup-codes", {"password": PASSWORD})["backupCodes"]
    guest.refused(401, "POST", LOGIN, credentials(user, backupCode=old[0]))
    guest.post(LOGIN, credentials(user, totpCode=new[0]))
    user.account.refused(400, "POST", DISABLE, {"password": "not this one"})
    user.account.post(DISABLE, {"password": PASSWORD})
    assert user.account.get("/api/org")["membersWithTotp"] == 0
    all_mail_sent(world)
    assert [mail["Subject"].split(" your")[0] for mail in mails_to(world.mail, user.email)] == [
        "Two-factor was turned on for",
        "Your Vedette backup codes were replaced",
        "A backup code was used to sign in to",
        "Two-factor was turned off for",
    ]


def test_the_secret_key_can_be_rotated(make_world, command):
    old, new = "o" * 32, "n" * 32
    world = make_world("account", secret_key=old)
    user = sign_up(world)
    setup = enable_totp(world, user)
    renewed = world.start("account", secret_key=new).using(None)
    attempt = credentials(user, totpCode=code(world, setup, 1))
    assert renewed.refused(500, "POST", LOGIN, attempt)["code"] == "wrong_secret_key"
    renewed.post(LOGIN, credentials(user, backupCode=setup["backupCodes"][0]))
    assert "Encrypted 1" in command(world, "rotate-secrets", secret_key=new, old_secret_keys=old)
    renewed.post(LOGIN, attempt)


def test_an_operator_can_reset_a_password_and_a_lost_factor(world, guest, user, command):
    enable_totp(world, user)
    command(world, "users", "reset-totp", user.email.upper())
    command(
        world, "users", "reset-password", user.email, "--password-stdin", stdin="a new phrase\n"
    )
    assert (
        guest.post(LOGIN, credentials(user, password="a new phrase"))["user"]["totpEnabled"]
        is False
    )
    soon(lambda: user.account.refused(401, "GET", ME))
