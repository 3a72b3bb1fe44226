"""Real nginx, Postfix, Dovecot and sshd on two hosts, under the starter rules.

Both agents find the logs by themselves. One host has only rsyslog's files, and the other has the
journal too.
"""

import base64
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import msgspec
import pytest

from tests.support.api import soon, soon_passes
from tests.system import servers
from tests.system.hosts import PASSWORD, reaches
from tests.system.servers import FORWARDED_PORT, browse, get, probe, talk
from vedette_schema import starter_rules

pytestmark = pytest.mark.slow
NAMED_PROXY, UNNAMED_PROXY = "198.51.100.1", "198.51.100.2"
ADDRESSES = (f"203.0.113.{number}" for number in itertools.count(1))
PORTS = {"ssh": 22, "smtp": 25, "http": 80, "imap": 143}


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with servers.Servers(tmp_path_factory.mktemp("servers")) as network:
        network.start_vedette()
        rules = msgspec.to_builtins(starter_rules.RULES)
        network.api("/api/policy", {"name": "Starter", "org_id": "default", "rules": rules})
        key = network.api("/api/keys", {"name": "installer", "role": "enroller"}, "account")["key"]
        network.hosts = [
            network.full_host("files", "192.0.2.21", key, "--proxy", NAMED_PROXY, journal=False),
            network.full_host("journal", "192.0.2.22", key, journal=True),
        ]
        soon(lambda: [each["watching"] for each in network.api("/api/agents")] == [True] * 2)
        yield network


def visitor(net):
    return net.machine(next(ADDRESSES))


def signs_in(net, service, *arguments, **options):
    return (net.ssh if service == "ssh" else getattr(servers, service))(*arguments, **options)


def agent(net, host):
    [found] = [each for each in net.api("/api/agents") if each["hostname"] == host.name]
    return net.api(f"/api/agents/{found['id']}")


def events(net, address):
    activity = net.api(f"/api/why?value={address}")["activity"]
    return {(each["hostname"], each["type"]): each["count"] for each in activity}


def wait_for_events(net, client, expected):
    def has_them():
        assert events(net, client.address) == expected

    soon_passes(has_them, 60)


def blocks(net, client):
    return net.api(f"/api/blocks?value={client.address}&status=active")


def wait_until_dropped(net, attackers, port):
    pairs = list(itertools.product(attackers, net.hosts))
    with ThreadPoolExecutor(len(pairs)) as pool:
        soon(lambda: not any(list(pool.map(lambda pair: reaches(*pair, port), pairs))))


def assert_welcome(net, client, port):
    assert blocks(net, client) == []
    assert all(reaches(client, host, port) for host in net.hosts)


def test_the_agents_find_the_logs(net):
    files, journal = (set(agent(net, host)["capabilities"]["logs"]) for host in net.hosts)
    usual = {f"/var/log/{name}.log" for name in ("mail", "nginx/access", "nginx/error")}
    assert usual <= files & journal
    assert ("the journal" in files, "the journal" in journal) == (False, True)


@pytest.mark.parametrize("service", PORTS)
def test_a_guesser_is_dropped_on_every_host_and_a_user_who_mistypes_is_not(net, service):
    user, guessers = visitor(net), [visitor(net) for _ in net.hosts]

    def mistype(host):
        tries = [signs_in(net, service, user, host, each) for each in ("oops", "opps", PASSWORD)]
        assert tries == [False, False, True]

    def guess(guesser, host):
        for name in ("admin", "test", "info", "guest", "alice"):
            assert not signs_in(net, service, guesser, host, "123456", user=name)

    with ThreadPoolExecutor(1 if service == "ssh" else 4) as pool:  # ssh's answers share a file
        list(itertools.chain(pool.map(mistype, net.hosts), pool.map(guess, guessers, net.hosts)))

    # Each try is in two or three logs, and counts once.
    for guesser, host in zip(guessers, net.hosts, strict=True):
        wait_for_events(net, guesser, {(host.name, "brute_force"): 5})
    wait_until_dropped(net, guessers, PORTS[service])
    counts = {"brute_force": 2, "sign_in": 1}
    expected = {(host.name, kind): counts[kind] for host in net.hosts for kind in counts}
    wait_for_events(net, user, expected)
    assert_welcome(net, user, PORTS[service])


def test_a_prober_is_dropped_on_every_host_and_those_who_follow_broken_links_are_not(net):
    reader, crawler, probers = visitor(net), visitor(net), [visitor(net) for _ in net.hosts]
    for prober, host in zip(probers, net.hosts, strict=True):
        browse(reader, host)
        for number in range(25):
            assert get(crawler, host, f"/gone-{number}", "--user-agent", "ExampleBot/1.0") == 404
        probe(prober, host)

    wait_until_dropped(net, probers, 80)
    for client in (reader, crawler):
        assert events(net, client.address) == {}
        assert_welcome(net, client, 80)


def test_behind_a_named_proxy_the_prober_is_blocked_and_not_whom_he_names(net):
    proxy, reader, prober = net.proxy(NAMED_PROXY, net.hosts[0]), visitor(net), visitor(net)
    browse(reader, proxy, port=FORWARDED_PORT)
    probe(visitor(net), proxy)  # this port's log names only the proxy
    probe(prober, proxy, "--header", f"X-Forwarded-For: {reader.address}", port=FORWARDED_PORT)

    wait_until_dropped(net, [prober], 80)
    assert events(net, reader.address) == {}
    assert_welcome(net, reader, 80)
    assert_welcome(net, proxy, 80)
    assert get(reader, proxy, "/") == 200


def test_a_proxy_that_nobody_named_is_not_blocked_or_believed_and_fleet_says_so(net):
    host = net.hosts[1]
    proxy, readers = net.proxy(UNNAMED_PROXY, host), [visitor(net) for _ in range(3)]
    for reader in readers:
        assert get(reader, proxy, "/", port=FORWARDED_PORT) == 200
    hidden, direct = visitor(net), visitor(net)
    probe(hidden, proxy, port=FORWARDED_PORT)
    probe(direct, host, "--header", f"X-Forwarded-For: {hidden.address}", port=FORWARDED_PORT)

    wait_until_dropped(net, [direct], 80)
    assert events(net, hidden.address) == {}
    assert_welcome(net, proxy, 80)
    soon(lambda: f"{UNNAMED_PROXY} seems to be a proxy" in str(agent(net, host)["problems"]))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def frame_through_nginx(framer, host, victim):
    access = f'{victim} - x [{time.strftime("%d/%b/%Y:%H:%M:%S %z")}] "GET /.env HTTP/1.1" 401 9'
    error = (
        f'{time.strftime("%Y/%m/%d %H:%M:%S")} [error] 1#1: *1 user "x": password mismatch, '
        f"client: {victim}, server: x"
    )
    syslog = f"{time.strftime('%b %d %H:%M:%S')} a sshd[1]: Invalid user x from {victim} port 1"
    for text in (access, error, syslog, f'x", client: {victim}, server: x', victim):
        for path in (f"/\n{text}\n", f'/"\n{text}\n{text}\n', f"/private/\n{text}\n"):
            assert get(framer, host, quote(path)) in (401, 404)
        for name in (text, f"x\n{text}\n"):
            password = f"Authorization: Basic {encoded(f'{name}:x')}"
            assert get(framer, host, "/private/", "--header", password) == 401
        names = ("Referer", "User-Agent", "X-Forwarded-For", "X-Real-IP")
        headers = [word for name in names for word in ("--header", f'{name}: " "{text}')]
        for port in (80, FORWARDED_PORT):
            assert get(framer, host, "/private/", "--user", "x:x", *headers, port=port) == 401


def frame_through_mail(framer, host, victim):
    failure = f"warning: unknown[{victim}]: SASL PLAIN authentication failed: x"
    names = [f"x>, method=PLAIN, rip={victim}, lip={host.address}, x=<", failure, f"x\n{failure}"]
    # Dovecot cuts a long message, which then ends in the client's words.
    names += [f"x>, rip={victim}, {'y' * length}" for length in (200, 1000, 4000)]
    for name in names:
        plain = encoded(f"\0{name}\0x")
        commands = [f"a AUTHENTICATE PLAIN {plain}\r\n", "b LOGOUT\r\n"]
        assert "a NO" in talk(framer, host, 143, "", *commands)
        commands = [f"EHLO [{victim}]\r\n", f"AUTH PLAIN {plain}\r\n", "QUIT\r\n"]
        assert "221 " in talk(framer, host, 25, "", *commands)
    commands = [f"EHLO {failure}", f'MAIL FROM:<"{failure}"@a.example>', "RCPT TO:<b@b.example>"]
    commands += [f"XCLIENT ADDR={victim}", f"AUTH {failure}", "QUIT"]
    assert "access denied" in talk(framer, host, 25, "", *(f"{each}\r\n" for each in commands))
    commands = [f'a ID ("x-originating-ip" "{victim}")', "b LOGIN x x", "c LOGOUT"]
    assert "b NO" in talk(framer, host, 143, "", *(f"{each}\r\n" for each in commands))


def frame_through_sshd(net, framer, host, victim):
    for name in (f"x from {victim} port 1", f"x from {victim} port 1 ssh2 {'y' * 200}"):
        assert not net.ssh(framer, host, "x", user=name)
    talk(framer, host, 22, "", f"Invalid user x from {victim} port 1\r\n")


def test_nothing_that_a_client_writes_frames_another_address(net):
    framer, victim, last = visitor(net), next(ADDRESSES), visitor(net)
    # Otherwise he would be dropped before he had tried everything.
    allowed = net.vedette("allow", framer.address, "--reason", "A trial")
    assert allowed.returncode == 0, allowed.stderr
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: frame_through_mail(framer, host, victim), net.hosts))
    for host in net.hosts:
        frame_through_nginx(framer, host, victim)
        frame_through_sshd(net, framer, host, victim)
        for log in ("nginx/access.log", "nginx/error.log", "mail.log", "auth.log"):
            soon(lambda: victim in host.sh(f"cat /var/log/{log}"))  # noqa: B023

    # Once these have arrived, all that came before them has been read.
    for host, service in zip(net.hosts * 2, ("smtp", "smtp", "http", "http"), strict=True):
        assert not signs_in(net, service, last, host, "x", user=service)
    wait_for_events(net, last, {(host.name, "brute_force"): 2 for host in net.hosts})
    assert {(host.name, "brute_force") for host in net.hosts} <= set(events(net, framer.address))
    assert events(net, victim) == {}
