import threading
from functools import partial

from tests.support.api import soon
from tests.support.people import (
    DISABLE,
    LOGIN,
    ME,
    code,
    credentials,
    enable_totp,
    mailed_token,
    wrong_code,
)
from tests.support.samples import PASSWORD, fresh, sign_up, together
from vedette_account.authentication.passwords.hashing import PasswordHasher


def at(api, address):
    return api.using(None).with_headers(X_Forwarded_For=address)


def test_a_burst_over_two_replicas_gets_ten_guesses_and_does_not_lock_the_owner_out(make_world):
    world = make_world("account")
    user, replicas = sign_up(world), [world.account, world.start("account")]
    for email in (user.email, "unknown@example.com"):
        guess = {"email": email, "password": "a guess"}
        burst = [partial(at(each, "203.0.113.1").status, "POST", LOGIN, guess) for each in replicas]
        assert sorted(together(*burst * 8)) == [401] * 10 + [429] * 6
    refusal = at(replicas[1], "203.0.113.1").send("POST", LOGIN, credentials(user))
    assert refusal.status_code == 429
    assert 0 < int(refusal.headers["retry-after"]) <= 300
    at(replicas[0], "203.0.113.2").post(LOGIN, credentials(user))
    world.clock.advance(minutes=5)
    at(replicas[0], "203.0.113.1").post(LOGIN, credentials(user))


def test_an_account_has_a_limit_over_all_addresses(make_world):
    world = make_world("account", failures_per_account=3)
    user = sign_up(world)
    guess = credentials(user, password="a guess")
    statuses = [at(world.account, f"203.0.113.{n}").status("POST", LOGIN, guess) for n in range(4)]
    assert statuses == [401, 401, 401, 429]


def test_five_wrong_codes_from_anywhere_stop_the_guessing(world, user):
    setup = enable_totp(world, user)
    guess = credentials(user, totpCode=wrong_code(world, setup))
    burst = [
        partial(at(world.account, f"203.0.113.{n}").status, "POST", LOGIN, guess) for n in range(8)
    ]
    assert sorted(together(*burst)) == [401] * 5 + [429] * 3
    right = credentials(user, totpCode=code(world, setup, 1))
    at(world.account, "203.0.113.99").refused(429, "POST", LOGIN, right)
    world.account.post(f"/api/org/members/{user.id}/recovery")
    recovery = credentials(user, backupCode=mailed_token(world.mail, user.email, "rec"))
    at(world.account, "203.0.113.99").post(LOGIN, recovery)


def test_a_stolen_session_cannot_guess_the_password_freely(user):
    routes = [("POST", DISABLE), ("POST", "/api/auth/totp/backup-codes"), ("DELETE", ME)]
    statuses = [user.account.status(*route, {"password": "a guess"}) for route in routes * 4]
    assert statuses == [400] * 10 + [429] * 2
    change = {"currentPassword": PASSWORD, "newPassword": "something new"}
    user.account.refused(429, "POST", "/api/auth/change-password", change)


def test_successes_are_not_throttled(guest, user):
    assert together(*[partial(guest.status, "POST", LOGIN, credentials(user))] * 14) == [200] * 14


def test_while_hashing_is_saturated_logins_are_shed_and_the_profile_answers(make_world):
    world = make_world("account", hash_threads=1, hash_queue=2)
    user, release, answered = sign_up(world), threading.Event(), []
    world.runtime("account").part(PasswordHasher)._threads.submit(release.wait)

    def log_in():
        form = {"email": f"{fresh()}@example.com", "password": "a guess"}
        answered.append(world.account.using(None).status("POST", LOGIN, form))

    def watch():
        try:
            soon(lambda: answered == [429] * 17)
            assert user.account.get(ME)["id"] == user.id
        finally:
            release.set()

    together(watch, *[log_in] * 20)
    assert answered[17:] == [401] * 3


def test_one_password_is_tried_on_only_ten_accounts_from_anywhere(make_world):
    world = make_world("account")
    user, replicas = sign_up(world), [world.account, world.start("account")]
    other = sign_up(world, password="a phrase of her own")

    def spray(number):
        form = {"email": f"{fresh()}@example.com", "password": PASSWORD}
        return at(replicas[number % 2], f"203.0.113.{number}").status("POST", LOGIN, form)

    assert sorted(together(*(partial(spray, n) for n in range(16)))) == [401] * 10 + [429] * 6
    guest = at(world.account, "203.0.113.99")
    refusal = guest.send("POST", LOGIN, credentials(user))
    assert refusal.status_code == 429
    assert 0 < int(refusal.headers["retry-after"]) <= 3600
    guest.post(LOGIN, credentials(other, password="a phrase of her own"))
    world.clock.advance(hours=1)
    guest.post(LOGIN, credentials(user))
