"""Whom web and mail logs block under the starter rules, and whom they never do."""

from urllib.parse import quote

import pytest

from tests.agent.log_lines import (
    ATTACKER,
    BROWSER,
    FORMATS,
    MAIL,
    PROXY,
    VICTIM,
    Request,
    replayed,
    ssh_failure,
    syslog,
    web_log,
)

SITE = "https://example.com"
BINGBOT = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"
SQLMAP = "sqlmap/1.8#stable (https://sqlmap.org)"
WITH_HEADERS = [each for each in FORMATS if each != "common"]
WITH_FORWARDED = ["nginx main", "caddy", "traefik-json"]
PROBED = """
    /.env /admin /wp-admin/ /phpmyadmin/ /.git/config /backup.zip /config.php /administrator/
    /server-status /db.sql /.aws/credentials /console /manager/html /actuator/env /shell.php
    /cpanel /web.config /.DS_Store /vendor/phpunit/eval-stdin.php /wp-config.php.bak /solr/
    /cgi-bin/luci /owa/ /debug /info.php /.svn/entries /jenkins/ /id_rsa /panel /secrets.yml
""".split()  # noqa: SIM905
INJECTIONS = [
    "1 AND 4821=4821",
    "1' AND 'a'='a",
    "1') OR 7=7-- x",
    "1 UNION ALL SELECT NULL,NULL-- -",
    "1' ORDER BY 9-- -",
    "1 AND (SELECT 1 FROM (SELECT(SLEEP(5)))a)",
    "1';WAITFOR DELAY '0:0:5'--",
]
PROBES = [Request(path, 404) for path in PROBED]
SQL = [Request(f"/item?id={quote(each)}") for each in INJECTIONS]
WORDS = [first + second for first in ("old", "new", "my", "dev") for second in "abcdefghij"]
LOGIN = Request("/wp-login.php", method="POST", referer=f"{SITE}/wp-login.php")


def changed(requests, **fields):
    return [each._replace(**fields) for each in requests]


# Each with the seconds between its requests.
ATTACKS = {
    "a scanner": (PROBES, 0.1),
    "a slow scanner": (PROBES, 60),
    "a scanner that is refused": (changed(PROBES, status=403), 1),
    "a scanner with a made-up referer": (changed(PROBES, referer="www.google.com"), 1),
    "a list of words": ([Request(f"/{word}", 404) for word in WORDS], 1),
    "a search for web shells": ([Request(f"/x{n}.php", 404) for n in range(30)], 1),
    "a search for back doors": ([Request(f"/admin-{n}/login", 404) for n in range(30)], 1),
    "sqlmap": (changed(SQL, agent=SQLMAP), 1),
    "sqlmap as a browser": (SQL, 1),
    "traversal": ([Request(f"/get?f={'..%2f' * n}etc/passwd") for n in range(1, 6)], 1),
    "scripts": ([Request(f"/?q={quote(f'<script>alert({n})</script>')}") for n in range(5)], 1),
    **{f"WordPress every {n} s": ([LOGIN] * 20, n) for n in (1, 3, 30, 120)},
    "XML-RPC": ([Request("/xmlrpc.php", method="POST")] * 20, 1),
    **{f"HTTP auth every {n} s": ([Request("/p/", 401, user="admin")] * 20, n) for n in (1, 60)},
}


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attacker_is_blocked_in_every_format(name):
    blocked = {form: list(replayed(web_log(form, *ATTACKS[name])).blocks) for form in FORMATS}
    assert blocked == {form: [ATTACKER] for form in FORMATS}


@pytest.mark.parametrize(
    "requests",
    [
        [Request(f"/{word}/.env", 404, agent=BINGBOT) for word in WORDS],
        [Request(f"/old/page-{n}", 404, agent="python-requests/2.32") for n in range(30)],
        [Request(f"/old/page-{n}", 404) for n in range(110)],
    ],
    ids=["under a crawler's name", "by a script", "faster than a person"],
)
def test_probing_that_only_the_headers_show_is_blocked(requests):
    for form in WITH_HEADERS:
        assert list(replayed(web_log(form, requests, 0.1)).blocks) == [ATTACKER], form


BROKEN = [Request(f"/blog/2019/post-{n}.html", 404) for n in range(80)]
VISITS = {
    "broken links": (changed(BROKEN, referer=f"{SITE}/blog/"), 0.5),
    "restored tabs": (BROKEN, 0.1),
    "a crawler": (changed(BROKEN * 2, agent=BINGBOT), 0.1),
    "missing images": ([Request(f"/img{n}.png", 404) for n in range(150)], 0.01),
    "reloading a dead download": ([Request("/files/backup.zip", 404)] * 20, 1),
    "a link checker": (
        changed([r for w in WORDS for r in (Request(f"/{w}", 404), Request("/"))], agent="curl/8"),
        0.1,
    ),
    "a forgotten password": ([LOGIN] * 8 + [LOGIN._replace(status=302)], 5),
    "password prompts": ([Request("/p/", 401), Request("/p/", user="alice")] * 30, 1),
    "an office signing in": ([LOGIN._replace(status=302)] * 40, 1),
    "an office using an API": ([Request("/api/user/login", method="POST")] * 40, 1),
    "an editor at work": ([Request("/wp-admin/admin-ajax.php", method="POST")] * 60, 1),
    "a query language": ([Request("/find?q=" + quote("a='x' and b='y'"), agent="curl/8")] * 9, 1),
    "searches": ([Request("/?q=" + quote("O'Brien or select union <script> tag"))] * 9, 1),
}


@pytest.mark.parametrize("name", VISITS)
def test_a_visitor_is_blocked_in_no_format(name):
    assert [form for form in FORMATS if replayed(web_log(form, *VISITS[name])).blocks] == []


@pytest.mark.parametrize(
    "requests",
    [
        changed([*PROBES, *SQL, *[LOGIN] * 20], referer="https://hostile.example/"),
        changed(
            [each for probe in PROBES * 2 + SQL for each in (probe, Request("/"))], agent=BINGBOT
        ),
        [Request(f"/{word}.php", 404, agent=BINGBOT) for word in WORDS],
        [Request(f"/repo/.git/objects/{word}", 404, agent=BINGBOT) for word in WORDS],
        [Request(f"/{word}", 404, agent="GoogleOther") for word in WORDS],
        [Request(f"/p/{word}.png", 401, user="alice", referer=f"{SITE}/p/") for word in WORDS],
    ],
    ids=[
        "a browser",
        "a crawler",
        "a moved site",
        "a deleted repository",
        "Google",
        "a stale page",
    ],
)
def test_links_that_look_like_attacks_cause_no_event_for_whoever_follows_them(requests):
    assert [form for form in WITH_HEADERS if replayed(web_log(form, requests)).events] == []


@pytest.mark.parametrize("server", MAIL)
@pytest.mark.parametrize("every", [2, 15, 60])
@pytest.mark.parametrize("accounts", [1, 20])
def test_guessing_mail_passwords_is_blocked(server, every, accounts):
    outcome = replayed([MAIL[server](n * every, f"user{n % accounts}") for n in range(20)])
    assert (outcome.events, list(outcome.blocks)) == ({ATTACKER: {"brute_force": 20}}, [ATTACKER])


@pytest.mark.parametrize("server", MAIL)
def test_a_mail_client_that_polls_with_a_stale_password_is_not(server):
    twice = [MAIL[server](n * 300 + again, "alice") for n in range(50) for again in (0, 2)]
    assert replayed(twice).blocks == {}


def test_nor_is_an_eager_one_that_has_signed_in_from_there():
    text = f"imap-login: Login: user=<alice>, method=PLAIN, rip={ATTACKER}, lip=192.0.2.1, TLS"
    failures = [MAIL["dovecot"](n * 10, "alice") for n in range(1, 200)]
    assert replayed([syslog(0, "dovecot", text), *failures]).events == {}


@pytest.mark.parametrize("form", WITH_FORWARDED)
@pytest.mark.parametrize(
    ("peer", "forwarded", "blocked"),
    [
        (PROXY, ATTACKER, [ATTACKER]),
        (PROXY, f"{VICTIM}, {ATTACKER}", [ATTACKER]),
        (PROXY, f"{VICTIM}, {ATTACKER}, 192.0.2.81", [ATTACKER]),
        (PROXY, f"{VICTIM}, unknown", []),
        (PROXY, "", []),
        (ATTACKER, VICTIM, [ATTACKER]),
        (ATTACKER, f"{VICTIM}, {PROXY}", [ATTACKER]),
        ("104.16.0.1", VICTIM, []),
        ("10.0.0.2", VICTIM, []),
    ],
)
def test_a_forwarded_address_is_believed_only_from_a_named_proxy(form, peer, forwarded, blocked):
    log = web_log(form, changed(PROBES, address=peer, forwarded=forwarded))
    assert list(replayed(log, proxies=["192.0.2.80/31"]).blocks) == blocked


@pytest.mark.parametrize("form", WITH_FORWARDED)
def test_a_proxy_that_nobody_named_is_recognised_by_its_visitors(form):
    visits = [Request("/", forwarded=f"198.51.100.{n}") for n in range(3)]
    requests = changed(visits + changed(PROBES, forwarded=ATTACKER), address=PROXY)
    outcome = replayed(web_log(form, requests))
    assert (outcome.blocks, outcome.unnamed_proxies) == ({}, {PROXY})


def test_so_is_one_whose_header_is_not_logged():
    visits = [Request("/", agent=f"Mozilla/5.0 Firefox/{n}") for n in range(10)]
    outcome = replayed(web_log("combined", changed(visits + PROBES, address=PROXY)))
    assert (outcome.blocks, outcome.unnamed_proxies) == ({}, {PROXY})


def test_an_attacker_who_varies_his_browsers_name_is_no_proxy():
    requests = [LOGIN._replace(agent=f"Mozilla/5.0 Firefox/{n}") for n in range(20)]
    assert list(replayed(web_log("combined", requests)).blocks) == [ATTACKER]


def test_an_attacker_who_varies_the_header_is_no_proxy():
    requests = [LOGIN._replace(forwarded=f"198.51.100.{n}") for n in range(20)]
    assert list(replayed(web_log("nginx main", requests)).blocks) == [ATTACKER]


FORGERIES = [
    VICTIM,
    f"{VICTIM} - x",
    f"x>, method=PLAIN, rip={VICTIM}, lip=192.0.2.1",
    f"x[{VICTIM}]: SASL LOGIN authentication failed: x",
    f'x", "remote_ip": "{VICTIM}", "ClientAddr": "{VICTIM}:1',
    FORMATS["combined"](Request("/.env", 404, address=VICTIM), 0),
    "x\r" + ssh_failure(0, VICTIM),
]


@pytest.mark.parametrize("form", FORMATS)
def test_nothing_in_a_request_frames_another_address(form):
    guess = Request("/p/", 401, user="admin", agent=BROWSER)
    requests = [
        guess._replace(**{field: forged})
        for field in ("user", "path", "agent", "referer", "forwarded")
        for forged in FORGERIES
    ]
    assert list(replayed(web_log(form, requests)).events) == [ATTACKER]


@pytest.mark.parametrize("server", MAIL)
def test_nor_does_a_mail_user_name(server):
    outcome = replayed([MAIL[server](0, forged) for forged in FORGERIES])
    assert list(outcome.events) == [ATTACKER]
