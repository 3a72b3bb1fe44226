"""The manual's cron jobs, installed as written and run as cron runs them, in a namespace."""

import shlex

import pytest

from docs.generate.recipes import recipes
from tests.support.namespaces import namespace, relay, require
from tests.support.samples import submit, threat

pytestmark = pytest.mark.slow

RECIPES = {
    name: [step["code"] for step in recipe["steps"] if "code" in step]
    for name, recipe in recipes().items()
    if "/etc/cron.d/" in str(recipe)
}
# All that Debian's cron gives a job.
CRON = ["env", "-i", "PATH=/usr/bin:/bin", "SHELL=/bin/sh", "HOME=/root", "LOGNAME=root"]
ADDRESS, DOMAIN = threat("203.0.113.5"), threat("evil.example", "domain")
# For each job: an entry, the command that shows what its program has, and how that is told.
OUTCOMES = {
    "pfsense": (ADDRESS, "cat /var/db/pfblockerng/vedette.txt", None),
    "pihole": (DOMAIN, "cat /var/lib/vedette-pihole.txt", "pihole -g"),
    "adguardhome": (DOMAIN, "cat /var/lib/vedette-adguard.txt", None),
    "dnsmasq": (DOMAIN, "cat /etc/dnsmasq.d/vedette.conf", "systemctl restart dnsmasq"),
    "bind": (DOMAIN, "cat /var/lib/bind/vedette.rpz", "rndc -q reload vedette.rpz"),
    "nftables": (ADDRESS, "nft list table inet vedette", None),
    "zeek": (DOMAIN, "cat /var/lib/vedette-zeek/domain.intel", None),
    "suricata": (ADDRESS, "cat /var/lib/suricata/rules/*.list", "systemctl reload suricata"),
    "wazuh": (ADDRESS, "cat /var/ossec/etc/lists/vedette-ip", "systemctl restart wazuh-manager"),
}
# Every folder that a recipe writes to is the namespace's own. The commands that would reach a
# running service only note their arguments, in the places where the real ones are installed.
FURNISH = """
mount -t tmpfs run /run; mkdir /run/etc /run/work
mount -t overlay etc -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work /etc
for folder in /var /usr/local/sbin /usr/local/bin; do mount -t tmpfs own $folder; done
mkdir -p /var/lib/misc /var/lib/bind /var/db/pfblockerng /etc/dnsmasq.d /etc/cron.d
mkdir -p /var/ossec/etc/lists
printf '#!/bin/sh\\necho "${0##*/} $*" >> /run/calls\\n' > /usr/local/bin/pihole
chmod 755 /usr/local/bin/pihole; touch /run/calls
for each in systemctl rndc; do mount --bind /usr/local/bin/pihole "$(command -v $each)"; done
"""


@pytest.fixture
def closed(make_world):
    return make_world("intel", community="off")


@pytest.mark.parametrize("name", RECIPES)
def test_a_job_follows_the_list_in_silence_and_keeps_it_while_intel_is_away(closed, name):
    require("curl", "dnsmasq", "named-checkzone", "rndc", "systemctl")
    intel, (entry, show, signal) = closed.intel, OUTCOMES[name]
    make_key_file, header, install, *_ = RECIPES[name]
    with namespace(as_root=True) as host, relay(host, intel.client) as link:
        host.sh(FURNISH)
        host.sh(make_key_file)
        host.sh(f"echo {shlex.quote(header.replace('KEY', closed.token))} > /etc/vedette.header")
        host.sh(install.replace("https://intel.example", link.url))
        *_, user, command = host.sh("cat /etc/cron.d/vedette-*").strip().split(maxsplit=6)
        assert user == "root"
        assert "%" not in command  # cron would end the command there

        def job():
            done = host.run(*CRON, "/bin/sh", "-c", command)
            return done.returncode, done.stdout + done.stderr

        submit(intel, entry)
        assert job() == job() == (0, "")
        assert entry["value"] in host.sh(show)
        intel.post("/api/retractions", {"value": entry["value"], "reason": "a mistake"})
        link.cut = True
        status, complaint = job()
        assert status != 0
        assert "502" in complaint
        assert entry["value"] in host.sh(show)
        link.cut = False
        host.sh(": > /run/calls")
        assert job() == (0, "")
        assert entry["value"] not in host.sh(show)
        assert host.sh("cat /run/calls").splitlines() == ([signal] if signal else [])
