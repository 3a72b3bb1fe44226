from functools import partial

import pytest

from tests.support.api import soon
from tests.support.people import (
    FORGOT,
    LOGIN,
    ME,
    RESET,
    all_mail_sent,
    credentials,
    enable_totp,
    mailed_token,
    mails_to,
    tokens_in,
    verified,
)
from tests.support.samples import PASSWORD, enrol, sign_up, together
from vedette_account.authentication.passwords import hashing

NEW = " ünïcode, and spaces kept "


def test_a_reset_ends_the_other_tokens_and_sessions_and_leaves_the_rest(world, guest):
    user = verified(world)
    setup, agent = enable_totp(world, user), enrol(world.fleet.using(user.token))
    key = user.account.post("/api/keys", {"name": "kept", "role": "viewer"})["key"]
    guest.post(FORGOT, {"email": user.email})
    guest.post(FORGOT, {"email": user.email})
    first, second = (mailed_token(world.mail, user.email, number=number) for number in (1, 2))
    guest.post(RESET, {"token": second, "newPassword": NEW})
    for token in (first, second):
        refusal = guest.refused(400, "POST", RESET, {"token": token, "newPassword": NEW})
        assert refusal["error"] == "Reset token is invalid or has expired"
    for service in (world.account, world.intel, world.fleet):
        soon(partial(service.using(user.token).refused, 401, "GET", "/api/audit-log"))
    guest.refused(401, "POST", LOGIN, credentials(user, password=NEW))
    trimmed = credentials(user, password=NEW.strip(), backupCode=setup["backupCodes"][0])
    guest.refused(401, "POST", LOGIN, trimmed)
    guest.post(LOGIN, trimmed | {"password": NEW})
    agent.api.post(f"{agent.path}/heartbeat")
    assert world.fleet.using(key).total("/api/agents") == 1
    all_mail_sent(world)
    assert "Your Vedette password was changed" in [
        m["Subject"] for m in mails_to(world.mail, user.email)
    ]


@pytest.mark.parametrize("make", [sign_up, verified])
def test_a_token_works_once_even_in_a_race(world, guest, make):
    user = make(world)
    guest.post(FORGOT, {"email": user.email})
    token = mailed_token(world.mail, user.email)
    forms = [{"token": token, "newPassword": f"{NEW}{number}"} for number in range(4)]
    statuses = together(*(partial(guest.status, "POST", RESET, form) for form in forms))
    assert sorted(statuses) == [200, 400, 400, 400]
    guest.post(LOGIN, credentials(user, password=forms[statuses.index(200)]["newPassword"]))


def test_no_login_with_the_old_password_survives_a_reset_that_it_raced(world, guest, user):
    guest.post(FORGOT, {"email": user.email})
    form = {"token": mailed_token(world.mail, user.email), "newPassword": NEW}
    logins = [partial(guest.send, "POST", LOGIN, credentials(user))] * 4
    answers = together(*logins, partial(guest.send, "POST", RESET, form), *logins)
    assert answers.pop(4).status_code == 200
    assert {answer.status_code for answer in answers} <= {200, 401}
    assert world.sql("account", "SELECT id FROM credentials WHERE user_id = %s", user.id) == []


@pytest.mark.parametrize("weak", ["Password1", "qwertyuiop", "Vedette2026!", "short", " " * 8])
def test_a_refused_password_does_not_spend_the_token(world, guest, user, weak):
    guest.post(FORGOT, {"email": user.email})
    token = mailed_token(world.mail, user.email)
    refusal = guest.refused(400, "POST", RESET, {"token": token, "newPassword": weak})
    assert refusal["error"].startswith("newPassword: ")
    guest.post(RESET, {"token": token, "newPassword": NEW})


def test_five_mails_an_hour_whose_tokens_last_an_hour_and_whose_link_ignores_host(make_world):
    world = make_world("account", portal_url="https://soc.example/")
    user, guest = verified(world), world.account.using(None).with_headers(Host="evil.example")
    answers = [guest.post(FORGOT, {"email": to}) for to in [user.email] * 7 + ["no@example.com"]]
    assert answers == [answers[0]] * 8
    all_mail_sent(world)
    mails = mails_to(world.mail, user.email)
    assert len(list(world.mail.iterdir())) == len(mails) == 5
    token = tokens_in(mails, "rst")[0]
    assert f"https://soc.example/#/reset-password?token={token}" in mails[0].get_content()
    world.clock.advance(hours=1)
    guest.refused(400, "POST", RESET, {"token": token, "newPassword": NEW})
    soon(lambda: not mails_to(world.mail, user.email))
    guest.post(FORGOT, {"email": user.email})
    guest.post(RESET, {"token": mailed_token(world.mail, user.email), "newPassword": NEW})


def test_changing_the_password_keeps_only_this_session(guest, user):
    other = guest.using(guest.post(LOGIN, credentials(user))["token"])
    path = "/api/auth/change-password"
    user.account.refused(400, "POST", path, {"currentPassword": NEW, "newPassword": NEW})
    user.account.post(path, {"currentPassword": PASSWORD, "newPassword": NEW})
    other.refused(401, "GET", ME)
    user.account.get(ME)
    guest.post(LOGIN, credentials(user, password=NEW))


def test_passwords_are_hashed_with_argon2id(world, real_argon2, monkeypatch):
    monkeypatch.setattr(hashing, "_ARGON2", real_argon2)
    user = sign_up(world)
    [(stored,)] = world.sql("account", "SELECT password_hash FROM users WHERE id = %s", user.id)
    assert stored.startswith("$argon2id$v=19$m=19456,t=2,p=1$")
