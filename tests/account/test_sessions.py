from tests.support.samples import PASSWORD, fresh, sign_up

LOGIN, REGISTER, ME = "/api/auth/login", "/api/auth/register", "/api/auth/me"


def test_a_sign_up_is_the_admin_of_a_new_community_organisation(user):
    me = user.account.get(ME)
    assert (me["role"], me["tier"], me["machineLimit"]) == ("admin", "community", 10)
    assert me["org_id"] != "default"


def test_addresses_match_without_regard_to_case_or_space(world, guest):
    for domain in ("corp.test", "mail.example", "intranet", "corp.local"):
        user = sign_up(world, email=f" {fresh('Ünï')}@{domain.upper()}")
        form = {"email": f"{user.email.upper()} ", "password": PASSWORD}
        assert guest.post(LOGIN, form)["user"]["id"] == user.id
    guest.refused(409, "POST", REGISTER, form | {"name": "Again"})


def test_a_wrong_password_and_an_unknown_address_get_the_same_answer(guest, user):
    wrong = guest.refused(401, "POST", LOGIN, {"email": user.email, "password": PASSWORD + " "})
    assert guest.refused(401, "POST", LOGIN, {"email": "x@example.com", "password": "x"}) == wrong


def test_a_session_lasts_24_hours(make_world):
    world = make_world("account")
    user = sign_up(world)
    world.clock.advance(hours=23, minutes=59)
    user.account.get(ME)
    world.clock.advance(minutes=1)
    user.account.refused(401, "GET", ME)


def test_routes_about_a_person_refuse_a_key(world):
    world.account.refused(403, "GET", ME)
    world.account.refused(403, "POST", "/api/auth/logout")


def test_sign_ups_are_limited_per_address(make_world):
    world = make_world("account", signups_per_hour=2)
    world.begin_window(3600)
    guest = world.account.using(None)

    def attempt(address):
        form = {"email": f"{fresh()}@example.com", "name": "N", "password": PASSWORD}
        return guest.with_headers(X_Forwarded_For=address).status("POST", REGISTER, form)

    addresses = ["2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8:1::1"]
    assert list(map(attempt, addresses)) == [201, 201, 429, 201]
