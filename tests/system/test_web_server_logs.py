"""What real Apache and Caddy write, replayed through the built-in parsers."""

import base64
import json
from types import SimpleNamespace

import pytest

from tests.support.namespaces import require
from tests.system import servers
from tests.system.hosts import PASSWORD
from tests.system.servers import browse, get, http, probe, put, wait_for_ports

pytestmark = pytest.mark.slow
VICTIM = "198.51.100.9"
MODULES = ["mpm_event", "dir", "authn_core", "authn_file", "authz_core", "authz_user", "auth_basic"]
# The formats are Debian's.
APACHE = r"""
ServerName site.example
Listen 80
User www-data
Group www-data
PidFile /run/apache.pid
DefaultRuntimeDir /run
DocumentRoot /run/www
ErrorLog /var/log/error.log
CustomLog /var/log/common.log "%h %l %u %t \"%r\" %>s %O"
CustomLog /var/log/combined.log "%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\""
CustomLog /var/log/vhost.log "%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\""
<Location /private/>
    AuthType Basic
    AuthName staff
    AuthUserFile /run/users
    Require valid-user
</Location>
"""
BCRYPT = "$2b$04$8/OMMO3COvFJOpF35lVfuOczn2R1DWLCWfU8TqcwW7OX01.FUCWty"  # of PASSWORD
CADDY = """{
    admin off
    log {
        level debug
        output file /var/log/caddy-error.log
    }
}
:80 {
    root * /run/www
    file_server
    basicauth /private/* {
        alice %s
    }
    log {
        output file /var/log/caddy.log
    }
}
"""


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with servers.Servers(tmp_path_factory.mktemp("web")) as network:
        roles = ("reader", "lured", "user", "guesser", "prober", "climber", "framer")
        machines = {role: network.machine(f"203.0.113.{n}") for n, role in enumerate(roles, 1)}
        network.clients = SimpleNamespace(**machines)
        yield network


def visit(clients, host):
    wait_for_ports(host, 80)
    browse(clients.reader, host, hostile=False)
    browse(clients.lured, host)
    tries = [http(clients.user, host, each) for each in ("oops", "opps", PASSWORD)]
    assert tries == [False, False, True]
    for name in ("admin", "test", "info", "alice", "backup"):
        assert not http(clients.guesser, host, "123456", user=name)
    probe(clients.prober, host)
    for depth in range(1, 6):
        assert get(clients.climber, host, f"{'/%2e%2e' * depth}/etc/passwd") in (400, 404)
    for text in (f"[client {VICTIM}] user x", f'x" \n{VICTIM} - x', f'","remote_ip"."{VICTIM}'):
        password = base64.b64encode(f"{text}:x".encode()).decode()
        headers = [f"Authorization: Basic {password}", f"X-Forwarded-For: {VICTIM}"]
        headers += [f"Referer: [client {VICTIM}:1] AH01618: user x not found: /"]
        options = [word for each in headers for word in ("--header", each)]
        assert get(clients.framer, host, "/private/", *options) == 401


def replay(net, host, log):
    """Each client's number of events, and who is blocked."""
    done = host.run(servers.AGENT, "replay", "--json", f"/var/log/{log}")
    assert (done.returncode, done.stderr) == (0, "")
    outcome = json.loads(done.stdout)
    roles = {client.address: role for role, client in vars(net.clients).items()}
    events = {roles.get(address, address): count for address, count in outcome["events"].items()}
    return events, {roles[address] for address in outcome["blocked"]}


def stop(server):
    """Only then is every line sure to be written."""
    server.terminate()
    server.wait(30)


@pytest.fixture(scope="module")
def apache(net):
    require("apache2")
    host = net.web_host("apache", "192.0.2.21")
    loads = [f"LoadModule {each}_module /usr/lib/apache2/modules/mod_{each}.so" for each in MODULES]
    settings = put(host, "/run/apache.conf", "\n".join(loads) + APACHE)
    # Apache ends its whole process group.
    server = net.start(host, "setsid", "apache2", "-DFOREGROUND", "-f", settings)
    visit(net.clients, host)
    stop(server)
    return host


EVENTS = {"user": 2, "guesser": 5, "prober": 5, "climber": 5, "framer": 3}
BLOCKED = {"guesser", "prober", "climber"}


@pytest.mark.parametrize("log", ["combined.log", "vhost.log"])
def test_apaches_access_log_blocks_those_who_guess_and_probe(net, apache, log):
    assert replay(net, apache, log) == (EVENTS, BLOCKED)


def test_the_common_format_cannot_tell_one_who_follows_hostile_links_from_a_prober(net, apache):
    assert replay(net, apache, "common.log") == (EVENTS | {"lured": 5}, BLOCKED | {"lured"})


def test_apaches_error_log_blocks_those_who_guess_and_climb(net, apache):
    events = {role: count for role, count in EVENTS.items() if role != "prober"}
    assert replay(net, apache, "error.log") == (events, BLOCKED - {"prober"})


def test_caddys_log_blocks_those_who_guess_and_probe(net):
    require("caddy")
    host = net.web_host("caddy", "192.0.2.22")
    settings = put(host, "/run/Caddyfile", CADDY % BCRYPT)
    server = net.start(host, "caddy", "run", "--config", settings, HOME="/run")
    visit(net.clients, host)
    stop(server)
    assert replay(net, host, "caddy.log") == (EVENTS, BLOCKED)
    # At the level debug the error log has each refused request, but not the challenge of a 401.
    events, blocked = replay(net, host, "caddy-error.log")
    assert (set(events), blocked) == ({"prober", "climber"}, {"climber"})
