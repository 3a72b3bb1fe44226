"""The one line, on a host with a booted systemd, no checkout and no package index.

The tests tell one host's story, in order.
"""

import json
import re
import subprocess

import pytest

from tests.support.api import soon
from tests.system.booted import booted
from tests.system.hosts import Network, reaches

pytestmark = pytest.mark.slow

ADMIN, ATTACKER = "198.51.100.7", "203.0.113.5"
# Like the real one, it drops the environment.
SUDO = """printf '#!/bin/sh\\nenv -i PATH=$PATH "$@"\\n' >/usr/local/bin/sudo
chmod +x /usr/local/bin/sudo"""
SSHD = """mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f /run/key
systemd-run --unit=sshd /usr/sbin/sshd -D -f /dev/null -h /run/key -o UsePAM=no"""
PLACES = "/etc /opt /run /usr/local /var/lib /var/log /tmp /root"
ENV = "/etc/vedette-agent/env"


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("installer")) as network:
        network.start_vedette()
        made = network.vedette("agents", "installer", "--tag", "web")
        assert made.returncode == 0, made.stderr
        network.script, network.line = made.stdout, made.stderr.strip().splitlines()[-1]
        yield network


@pytest.fixture(scope="module")
def host(net):
    with booted(net.machine("192.0.2.21"), net.folder / "host") as host:
        host.sh(SUDO)
        yield host


def typed(host, text, admin=ADMIN):
    session = {"PATH": "/usr/local/bin:/usr/bin", "SSH_CONNECTION": f"{admin} 5 {host.address} 22"}
    merged = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return host.run("sh", input=text, env=session, **merged)


def succeeds(host, text, admin=ADMIN):
    done = typed(host, text, admin)
    assert done.returncode == 0, done.stdout
    return done.stdout


def status(host):
    return json.loads(succeeds(host, "vedette-agent status --json"))


def traces(host):
    return host.sh(f"find {PLACES} -maxdepth 4 -name '*vedette-agent*'; nft list tables").split()


def test_nothing_is_run_from_another_server_or_from_half_a_script(net, host):
    other = re.sub(r"sha256//\S+", "sha256//" + "A" * 43 + "=", net.line)
    done = typed(host, other)
    assert (done.returncode, "does not match pinned" in done.stdout) == (1, True), done.stdout
    assert net.script.startswith("#!")
    for end in (len(net.script) // 2, -3):
        assert typed(host, net.script[:end]).returncode
    assert traces(host) == []


def test_a_host_without_nftables_is_told_so_and_left_alone(net, host):
    host.sh("mv /usr/sbin/nft /usr/sbin/away")
    done = typed(host, net.line)
    host.sh("mv /usr/sbin/away /usr/sbin/nft")
    assert (done.returncode, "apt install nftables" in done.stdout) == (1, True), done.stdout
    assert (traces(host), net.api("/api/agents")) == ([], [])


def test_the_line_gives_a_protected_host(net, host):
    shown = succeeds(host, net.line)
    assert "dropped by nftables" in shown
    assert "blocks after 5 or more brute_force" in shown
    [agent] = net.api("/api/agents")
    assert (agent["hostname"], agent["tags"]) == ("web-1", ["web"])
    assert ADMIN in net.api(f"/api/agents/{agent['id']}")["neverBlock"]
    assert host.sh("systemctl is-enabled vedette-agent") == "enabled\n"

    host.sh(SSHD)
    admin, attacker = net.machine(ADMIN), net.machine(ATTACKER)
    soon(lambda: reaches(admin, host))
    for visitor in (admin, attacker):
        assert not net.ssh(visitor, host, *"abcde", user="guest")
    soon(lambda: ATTACKER in host.sh("nft list table inet vedette_agent"))
    assert (reaches(admin, host), reaches(attacker, host)) == (True, False)

    token = re.search(r"key_[\w-]+", net.line)[0]
    kept = "/etc/vedette-agent /etc/systemd /var/lib/vedette-agent/ /run/log /var/log /tmp /root"
    assert host.run("grep", "-rlF", "-D", "skip", token, *kept.split()).stdout == ""


def test_a_failed_upgrade_leaves_the_old_agent_working(net, host):
    before = status(host)["agentId"], host.sh(f"cat {ENV}; stat -c %i /opt/vedette-agent")
    host.sh(f"""cd /etc/systemd/system; mkdir -p vedette-agent.service.d
        cd vedette-agent.service.d; echo '[Service]' >fault.conf
        echo 'ExecStartPre=+sh -c "! grep -q 192.0.2.99 {ENV}"' >>fault.conf""")
    done = typed(host, f"{net.line} --proxy 192.0.2.99")
    assert done.returncode == 1, done.stdout
    soon(lambda: not typed(host, "vedette-agent status").returncode)
    assert (status(host)["agentId"], host.sh(f"cat {ENV}; stat -c %i /opt/vedette-agent")) == before


def test_running_it_again_keeps_the_identity_and_the_owners_settings(net, host):
    before = status(host)["agentId"]
    host.sh(f"echo '# mine\nVEDETTE_AGENT_PROXY=192.0.2.1' >>{ENV}; mkdir -p '/srv/a b'")
    line = net.vedette("agents", "installer", "--tag", "db").stderr.strip().splitlines()[-1]
    options = "--proxy 192.0.2.2 --allow quarantine_file --watch '/srv/a b'"
    assert "vedette agents tag HOST db" in succeeds(host, f"{line} {options}", "198.51.100.8")
    seen = status(host)
    assert [seen["agentId"]] == [before] == [each["id"] for each in net.api("/api/agents")]
    assert "quarantine_file" in seen["capabilities"]["actions"]
    assert seen["folders"] == ["/srv/a b"]
    lines = host.sh(f"cat {ENV}").splitlines()
    assert {"# mine", 'VEDETTE_AGENT_PROXY="192.0.2.1 192.0.2.2"'} <= set(lines)
    assert 'VEDETTE_AGENT_NEVER_BLOCK="198.51.100.8"' in lines
    assert ATTACKER in host.sh("nft list table inet vedette_agent")


def test_another_organisations_installer_is_refused(net, host):
    same = json.loads(net.script.splitlines()[-3])
    form = {"url": same["url"], "authority": same["authority"], "org_id": "org_other"}
    done = typed(host, net.api("/api/installers", form)["script"])
    assert (done.returncode, "belongs to the organisation" in done.stdout) == (1, True), done.stdout
    assert host.sh("systemctl is-active vedette-agent") == "active\n"


def test_uninstalling_leaves_nothing_but_asks_before_losing_the_owners_files(net, host):
    host.sh("""cd /var/lib/vedette-agent; mkdir -p responses; touch responses/a.quarantined
        nft add table inet vedette_isolation""")
    refused = typed(host, f"{net.line} --uninstall")
    assert (refused.returncode, "--delete-quarantined" in refused.stdout) == (1, True)
    assert host.sh("systemctl is-active vedette-agent") == "active\n"

    host.sh("mkdir /etc/vedette-agent/parsers; touch /etc/vedette-agent/parsers/mine.yaml")
    refused = typed(host, "vedette-agent uninstall --delete-quarantined")
    assert (refused.returncode, "--delete-parsers" in refused.stdout) == (1, True)

    succeeds(host, "vedette-agent uninstall --delete-quarantined --delete-parsers")
    assert (traces(host), net.api("/api/agents")) == ([], [])
