"""Hosts that run Debian's nginx, Postfix, Dovecot, sshd and rsyslog, and clients for them."""

import json
import os
import shutil
import sys
from pathlib import Path

from tests.support.api import soon
from tests.support.namespaces import require
from tests.support.stack import VEDETTE
from tests.system.hosts import JOURNALD, Network

AGENT = VEDETTE.with_name("vedette-agent")
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
# Port 80 logs as Debian's nginx does, and this one as nginx.org's, with X-Forwarded-For.
FORWARDED_PORT = 8080

NGINX = """
daemon off; user www-data; pid /run/nginx.pid; events {}
error_log /var/log/nginx/error.log;
http { access_log /var/log/nginx/access.log; %s }
"""
PAGES = "root /run/www; location /private/ { auth_basic staff; auth_basic_user_file /run/users; }"
SITES = f"""
log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
server {{ listen 80; {PAGES} }}
server {{ listen {FORWARDED_PORT}; access_log /var/log/nginx/forwarded.log main; {PAGES} }}
"""
# Without its delays after a failure, which change no line.
DOVECOT = """
protocols = imap
ssl = no
disable_plaintext_auth = no
auth_mechanisms = plain login
auth_failure_delay = 0
mail_location = maildir:/run/mail/%u
passdb {
  driver = passwd-file
  args = /run/users
}
userdb {
  driver = passwd
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service auth {
  unix_listener auth-postfix {
    user = postfix
  }
}
"""
POSTFIX = """
compatibility_level = 3.6
myhostname = mail.example
alias_maps =
default_transport = discard
smtpd_peername_lookup = no
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = /run/dovecot/auth-postfix
"""
# It waits for an answer to each message, and then for the server to hang up.
TALK = """import json, socket, sys
with socket.create_connection((sys.argv[1], int(sys.argv[2])), 30) as server:
    for message in json.load(sys.stdin):
        server.sendall(message.encode())
        print(server.recv(65536))
    while answer := server.recv(65536):
        print(answer)"""


class Servers(Network):
    def web_host(self, name, address):
        """With its own /run and /var/log, a site in /run/www, and alice in /run/users."""
        host = self.machine(address)
        host.name, host.folder = name, self.folder / name
        host.folder.mkdir()
        self._furnish(host, host.folder)
        host.sh("""
            mkdir -p /run/www/private
            echo Welcome | tee /run/www/index.html > /run/www/private/index.html
            grep ^alice: /etc/shadow | cut -d: -f1,2 > /run/users""")
        return host

    def full_host(self, name, address, token, *options, journal):
        """Its agent is told of no log. With `journal`, rsyslog gets its lines from journald."""
        require("rsyslogd", "dovecot", "postfix")
        host = self.web_host(name, address)
        host.sh("""
            for each in /var/spool /var/lib/postfix /var/lib/dovecot; do
                mount -t tmpfs -o mode=755 private $each
            done""")
        self._start_logging(host, journal=journal)
        self._start_nginx(host, SITES)
        self._start_mail(host)
        settings = ["-f", "/dev/null", "-h", host.folder / "key", "-o", "PidFile=none"]
        self.start(host, shutil.which("sshd"), "-D", *settings)
        wait_for_ports(host, 22, 25, 80, 143, FORWARDED_PORT)
        soon(lambda: all(inside(host, f"/var/log/{log}.log").exists() for log in ("auth", "mail")))
        self.start(
            host,
            *(AGENT, "--state", host.folder / "state", "--hostname", name, "--nftables", *options),
            VEDETTE_FLEET_URL=self.stack.url("fleet"),
            VEDETTE_CA_FILE=self.stack.env["VEDETTE_CA_FILE"],
            VEDETTE_TOKEN=token,
            no_proxy="*",
        )
        return host

    def proxy(self, address, host):
        """An nginx that passes both web ports on to `host`."""
        proxy = self.web_host(f"proxy-{host.name}", address)
        passing = "include /etc/nginx/proxy_params; proxy_pass http://%s:$server_port;"
        ports = f"listen 80; listen {FORWARDED_PORT};"
        self._start_nginx(proxy, f"server {{ {ports} location / {{ {passing % host.address} }} }}")
        wait_for_ports(proxy, 80, FORWARDED_PORT)
        return proxy

    def _start_logging(self, host, *, journal):
        socket = "/run/systemd/journal/" + ("syslog" if journal else "dev-log")
        debian = Path("/etc/rsyslog.conf").read_text().splitlines()
        rules = [each for each in debian if "/var/log/" in each]
        source = f'module(load="imuxsock" SysSock.Name="{socket}")'
        settings = put(host, "/run/rsyslog.conf", "\n".join([source, *rules, ""]))
        self.start(host, "rsyslogd", "-n", "-iNONE", "-f", settings)
        soon(inside(host, socket).exists)
        if journal:
            forward = "[Journal]\nForwardToSyslog=yes\nReadKMsg=no\n"
            put(host, "/run/systemd/journald.conf.d/test.conf", forward)
            self.start(host, JOURNALD)
            soon(lambda: "Journal started" in host.run("journalctl").stdout)

    def _start_nginx(self, host, servers):
        require("nginx")
        host.sh("mkdir /var/log/nginx; mount -t tmpfs private /var/lib/nginx")
        self.start(host, "nginx", "-c", put(host, "/run/nginx.conf", NGINX % servers))

    def _start_mail(self, host):
        self.start(host, "dovecot", "-F", "-c", put(host, "/run/dovecot.conf", DOVECOT))
        host.sh("cp -a /etc/postfix /run; mount --bind /run/postfix /etc/postfix")
        put(host, "/run/postfix/main.cf", POSTFIX)
        host.sh("""
            mkdir -m 777 /run/mail; mkdir /var/spool/postfix; chown postfix /var/lib/postfix
            cp /usr/share/postfix/master.cf.dist /etc/postfix/master.cf
            postconf -F '*/*/chroot = n'
            postfix post-install create-missing""")
        self.start(host, "/usr/lib/postfix/sbin/master")


def inside(host, path):
    return Path(f"/proc/{host.pid}/root{path}")


def put(host, path, text):
    inside(host, path).parent.mkdir(parents=True, exist_ok=True)
    inside(host, path).write_text(text)
    return path


def wait_for_ports(host, *ports):
    def listening():
        lines = host.sh("ss --no-header --listening --tcp --numeric").splitlines()
        return {int(each.split()[3].rpartition(":")[2]) for each in lines}

    soon(lambda: listening() >= set(ports))


def _curl(visitor, *arguments):
    return visitor.run("curl", "-q", "-sS", "--noproxy", "*", "--max-time", "30", *arguments)


def get(visitor, host, path, *options, port=80):
    """The status of the answer."""
    output = ["--output", os.devnull, "--write-out", "%{http_code}"]
    url = f"http://{host.address}:{port}{path}"
    return int(_curl(visitor, *output, "--path-as-is", "--globoff", *options, url).stdout)


def http(visitor, host, password, user="alice"):
    """Whether it gets in. As a browser does, it first asks without the password."""
    options = ["--anyauth", "--user", f"{user}:{password}", "--user-agent", BROWSER]
    return get(visitor, host, "/private/", *options) == 200


def imap(visitor, host, password, user="alice"):
    return not _curl(visitor, "--user", f"{user}:{password}", f"imap://{host.address}").returncode


def smtp(visitor, host, password, user="alice"):
    mail = ["--mail-from", "alice@mail.example", "--mail-rcpt", "bob@elsewhere.example"]
    options = ["--user", f"{user}:{password}", *mail, "--upload-file", os.devnull]
    return not _curl(visitor, *options, f"smtp://{host.address}/client.example").returncode


def talk(visitor, host, port, *messages):
    """What the server answers to text that no ordinary client would send."""
    done = visitor.run(sys.executable, "-Sc", TALK, host.address, port, input=json.dumps(messages))
    assert done.returncode == 0, done.stderr
    return done.stdout


def browse(visitor, host, *, port=80, hostile=True):
    """A visitor who meets a page full of broken links, and of `hostile` ones."""
    options = ["--user-agent", BROWSER]
    assert get(visitor, host, "/", *options, port=port) == 200
    for path in ("/favicon.ico", "/old-bookmark"):
        assert get(visitor, host, path, *options, port=port) == 404
    links = [f"/gone/{number}" for number in range(25)] + (PROBES if hostile else [])
    urls = [f"http://{host.address}:{port}{path}" for path in links]
    followed = _curl(visitor, *options, "--referer", "https://forum.example/thread", *urls)
    assert followed.returncode == 0, followed.stderr


# Just enough for the starter rules, since a client that is dropped would wait for an answer.
PROBES = [
    "/.env",
    "/.git/config",
    "/phpmyadmin/",
    "/download?file=../../../etc/passwd",
    "/?id=1%20UNION%20SELECT%201,2",
]


def probe(visitor, host, *options, port=80):
    for path in PROBES:
        assert get(visitor, host, path, *options, port=port) in (200, 404)
