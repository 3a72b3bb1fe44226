"""A Postfix of the test's own on loopback. It delivers to a folder, and relays nothing."""

import email.policy
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.api import soon
from tests.support.backends import reserved_ports
from vedette_local import certificates

MASTER = Path("/usr/lib/postfix/sbin/master")
MAIN = """
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file_prefixes = {folder}
maillog_file = {folder}/log
myhostname = mail.example
mydestination =
alias_maps =
inet_protocols = ipv4
default_transport = error
smtpd_peername_lookup = no
smtpd_tls_security_level = encrypt
smtpd_tls_cert_file = {tls.file}
smtpd_tls_key_file = {tls.key_file}
virtual_mailbox_domains = example.org
virtual_mailbox_base = {folder}/mail
virtual_mailbox_maps = regexp:{{{{/^soc/ box/}}}}
virtual_uid_maps = static:65534
virtual_gid_maps = static:65534
"""
SERVICES = """
127.0.0.1:{port} inet n - n - - smtpd
127.0.0.1:{tls_port} inet n - n - - smtpd -o smtpd_tls_wrappermode=yes
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
proxymap unix - - n - - proxymap
virtual unix - n n - - virtual
error unix - - n - - error
anvil unix - - n - 1 anvil
postlog unix-dgram n - n - 1 postlogd
"""


@contextmanager
def postfix():
    """It has a mailbox for each address at example.org that begins with `soc`."""
    if not MASTER.exists() or os.geteuid():
        pytest.skip("needs Postfix, and root")
    # Not under tmp_path, which Postfix's own user cannot enter.
    with (
        tempfile.TemporaryDirectory() as name,
        reserved_ports() as port,
        reserved_ports() as tls_port,
    ):
        folder = Path(name)
        tls = certificates.issue(folder / "tls", ["127.0.0.1"])
        _prepare(folder, tls, port, tls_port)

        def inbox(to):
            raw = [each.read_bytes() for each in sorted(folder.glob("mail/box/new/*"))]
            mails = [email.message_from_bytes(each, policy=email.policy.SMTPUTF8) for each in raw]
            return [each for each in mails if each["Delivered-To"] == to]

        with subprocess.Popen([MASTER, "-c", folder]) as master:
            try:
                soon(lambda: master.poll() is not None or _listens(tls_port))
                assert master.poll() is None
                settings = {"smtp_host": "127.0.0.1", "smtp_port": port}
                settings["smtp_ca"] = tls.authority_file
                yield SimpleNamespace(settings=settings, tls_port=tls_port, inbox=inbox)
            finally:
                master.terminate()


def _prepare(folder, tls, port, tls_port):
    folder.chmod(0o755)
    (folder / "main.cf").write_text(MAIN.format(folder=folder, tls=tls))
    (folder / "master.cf").write_text(SERVICES.format(port=port, tls_port=tls_port))
    (folder / "queue/pid").mkdir(parents=True)
    queues = "private public incoming active deferred defer bounce hold corrupt"
    for path in ["data", *(f"queue/{each}" for each in queues.split())]:
        (folder / path).mkdir()
        shutil.chown(folder / path, "postfix")
    (folder / "mail").mkdir()
    os.chown(folder / "mail", 65534, 65534)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
