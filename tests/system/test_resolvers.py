"""Real resolvers, nft and fail2ban against intel, all on loopback."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.api import soon, soon_passes
from tests.support.backends import reserved_ports
from tests.support.samples import submit, threat
from vedette_domain.protected.builtin import Builtin
from vedette_intel.feeds.blocklists.formats import dnsmasq
from vedette_intel.feeds.blocklists.formats.listing import Listing
from vedette_intel.model.protection import Protection
from vedette_schema.wire import EPOCH

pytestmark = pytest.mark.slow

ACTION = Path(__file__).parents[2] / "deploy/fail2ban/vedette.py"
ADDRESSES = ["203.0.113.5", "203.0.113.0/25", "198.51.100.7", "2001:db8::5", "2001:db8:1::/48"]
ODD_NAMES = [
    "-a.example",
    "_b.example",
    "c-.example",
    "xn--a.example",
    "xn--ls8h.example",
    ".".join(["a" * 50] * 4) + ".example",
    ".".join(["a" * 60] * 4) + ".example",
]
BLOCKED = ["evil.example", "www.evil.example", "b.evil.example", "other.b.evil.example"]
SPARED = ["good.b.evil.example", "www.good.b.evil.example", "fine.example"]


def program(name):
    if not (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        pytest.skip(f"{name} is not installed")
    return path


def run(name, *arguments):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(name, *arguments):
    with subprocess.Popen([program(name), *map(str, arguments)]) as process:
        try:
            yield
        finally:
            process.terminate()


def running_dnsmasq(port, *options):
    alone = ["--no-daemon", "--no-resolv", "--no-hosts", "--bind-interfaces"]
    return running("dnsmasq", *alone, "--listen-address=127.0.0.1", f"--port={port}", *options)


def resolves(port, name, record="A"):
    answer = run("dig", "-r", "@127.0.0.1", "-p", port, "+tries=1", "+time=1", name, record)
    assert "status: NXDOMAIN" in answer or "ANSWER: 1" in answer, answer
    return "status: NOERROR" in answer


def expect(port, blocked=(), spared=()):
    def check():
        assert [name for name in (*blocked, *spared) if resolves(port, name)] == list(spared)

    soon_passes(check)


def save(intel, kind, form, path):
    path.write_text(intel.send("GET", f"/api/feeds/{kind}-blocklist", format=form).text)
    return path


def list_domains(intel):
    submit(intel, *(threat(name, "domain") for name in ["evil.example", *ODD_NAMES]))
    intel.post("/api/allowlist", {"value": "good.b.evil.example", "reason": "ours"})


def retract(intel, *values):
    for value in values:
        intel.post("/api/retractions", {"value": value, "reason": "a mistake"})


@pytest.fixture
def intel(make_world):
    return make_world("intel").intel


@pytest.fixture
def folder():
    """Short enough for the path of a Unix socket."""
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


@pytest.fixture
def port():
    with reserved_ports() as first:
        yield first


@pytest.fixture
def upstream(port):
    """The port of a stub that answers for all of .example, and asks nobody."""
    answers = ["/example/192.0.2.1", "/v4.example/203.0.113.5", "/v6.example/2001:db8:1::9"]
    with running_dnsmasq(port + 1, "--conf-file=/dev/null", *(f"--address={a}" for a in answers)):
        expect(port + 1, spared=["fine.example"])
        yield port + 1


def test_unbound_follows_the_zones(make_world, folder, port, upstream):
    world = make_world("account", "intel", community="off")
    intel, key, config = world.intel, world.key("feed"), folder / "unbound.conf"
    world.settle()
    zones = "".join(
        f"""
        rpz:
            name: {kind}.rpz.example
            url: "{world.workers["intel"][0].url}/api/feeds/{kind}-blocklist?format=rpz&key={key}"
        """
        for kind in ("domain", "ip")
    )
    config.write_text(f"""
        server:
            interface: 127.0.0.1@{port}
            outgoing-interface: 127.0.0.1
            do-ip6: no
            do-not-query-localhost: no
            module-config: "respip iterator"
            username: ""
            chroot: ""
            pidfile: ""
            directory: "{folder}"
            use-syslog: no
        remote-control:
            control-enable: yes
            control-interface: "{folder}/control"
        forward-zone:
            name: "."
            forward-addr: 127.0.0.1@{upstream}
        {zones}""")

    def refresh():
        for kind in ("domain", "ip"):
            run("unbound-control", "-c", config, "auth_zone_transfer", f"{kind}.rpz.example")

    with running("unbound", "-d", "-c", config):
        soon(lambda: run("unbound-control", "-c", config, "list_auth_zones").count("\tserial") == 2)
        expect(port, spared=[*BLOCKED, "v4.example"])
        list_domains(intel)
        submit(intel, *map(threat, ADDRESSES))
        refresh()
        expect(port, [*BLOCKED, "v4.example"], SPARED)
        assert not resolves(port, "v6.example", "AAAA")
        retract(intel, "evil.example", *ADDRESSES)
        refresh()
        expect(port, spared=[*BLOCKED, "v4.example"])


def test_dnsmasq_follows_its_file(intel, folder, port, upstream):
    def restarted():
        path = save(intel, "domain", "dnsmasq", folder / "vedette.conf")
        return running_dnsmasq(port, f"--conf-file={path}", f"--server=127.0.0.1#{upstream}")

    with restarted():
        expect(port, spared=BLOCKED)
    list_domains(intel)
    with restarted():
        expect(port, BLOCKED, SPARED)
    retract(intel, "evil.example")
    with restarted():
        expect(port, spared=BLOCKED)


def test_dnsmasq_spares_a_top_site_without_its_subdomains(folder, port, upstream):
    builtin, path = Builtin([]), folder / "vedette.conf"
    builtin.domains = {"top.evil.example": "a top site"}
    protection = Protection(builtin, [], [])
    listing = Listing("domain", ["evil.example"], protection, False, EPOCH, EPOCH, 0)
    path.write_text("\n".join(dnsmasq.write(listing).pieces))
    with running_dnsmasq(port, f"--conf-file={path}", f"--server=127.0.0.1#{upstream}"):
        expect(port, ["evil.example", "a.top.evil.example"], ["top.evil.example"])


def test_bind_accepts_the_zones_empty_and_full(intel, folder):
    def check():
        for kind in ("domain", "ip"):
            longest = "z" * 32 + ".example"
            run("named-checkzone", "-i", "local", longest, save(intel, kind, "rpz", folder / kind))

    check()
    list_domains(intel)
    submit(intel, *map(threat, ADDRESSES))
    check()


def test_nft_replaces_the_sets_and_keeps_the_users_rules(intel, folder):
    nft, isolated = program("nft"), ["--map-root-user", "--net"]
    if subprocess.run([program("unshare"), *isolated, nft, "list", "ruleset"]).returncode:
        pytest.skip("nft cannot have a network namespace of its own here")
    empty = save(intel, "ip", "nftables", folder / "empty")
    submit(intel, *map(threat, ADDRESSES))
    full = save(intel, "ip", "nftables", folder / "full")
    retract(intel, "198.51.100.7")
    fewer = save(intel, "ip", "nftables", folder / "fewer")
    rules = folder / "rules"
    rules.write_text("table inet vedette { chain input { ip saddr @blocked_ipv4 drop; }; }\n")

    def ruleset_after(*files):
        script = 'for file; do "$0" -f "$file"; done; "$0" list ruleset'
        return run("unshare", *isolated, "sh", "-ec", script, nft, *files)

    for path in (empty, full):
        run("unshare", *isolated, nft, "-c", "-f", path)
    assert "198.51.100.7" in ruleset_after(empty, rules, full, full)
    left = ruleset_after(full, rules, fewer)
    assert "198.51.100.7" not in left
    assert all(each in left for each in ("203.0.113.0/25", "2001:db8:1::/48", "drop"))
    assert "elements" not in ruleset_after(full, rules, empty)


def test_fail2ban_reports_a_ban(intel, folder):
    jail = 'ssh-$HOME-"it\'s"'
    (folder / "action.d").mkdir()
    shutil.copy(ACTION, folder / "action.d")
    (folder / "key").write_text(f"{intel.token}\n")
    (folder / "fail2ban.conf").write_text(
        f"[Definition]\nlogtarget = STDERR\nloglevel = INFO\ndbfile = None\nallowipv6 = yes\n"
        f"socket = {folder}/socket\npidfile = {folder}/pid\n"
    )
    (folder / "jail.conf").write_text(
        f"[{jail}]\nenabled = true\nfilter =\nbackend = polling\nusedns = no\nignoreself = false\n"
        f'action = vedette.py[url="{intel.client.base_url}", keyfile="{folder}/key"]\n'
    )
    with running("fail2ban-server", "-f", "-c", folder, "start"):
        soon(lambda: "vedette" in run("fail2ban-client", "-c", folder, "get", jail, "actions"))
        run("fail2ban-client", "-c", folder, "set", jail, "banip", "203.0.113.5", "2001:db8::5")
        soon(lambda: sorted(intel.blocklist()) == ["2001:db8::5", "203.0.113.5"])
    found = intel.lookup("203.0.113.5")
    assert (found["category"], found["metadata"]["jail"]) == ("bruteforce", jail)
