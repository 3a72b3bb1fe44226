"""A host with systemd as its first process, on an overlay of this machine's root."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support.api import soon
from tests.support.namespaces import Namespace, require

CHECKOUT = Path(__file__).parents[2]
# Only the journal starts with it, and it sees none of this machine's devices, so that booting
# changes nothing outside. The checkout and the package indexes' settings are hidden.
BOOT = """
folder=$1 checkout=$2
mount -t tmpfs -o mode=755 layers "$folder"; cd "$folder"; mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work root root; cd root
mount -t proc proc proc; mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sys sys; mount -t cgroup2 cgroup sys/fs/cgroup
for each in ".$checkout" dev run root var/log; do
    [ ! -d "$each" ] || mount -t tmpfs -o mode=755 empty "$each"
done
mount -t tmpfs empty tmp
cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/tty dev
ln -s /run/systemd/journal/dev-log dev/log
rm -rf ./etc/systemd/system/* ./etc/fstab ./etc/pip.conf ./usr/lib/systemd/system/*.wants \
    ./usr/lib/systemd/system-generators ./opt/vedette-agent ./etc/vedette-agent
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
printf '[Unit]\\nWants=systemd-journald.service basic.target\\n' >etc/systemd/system/test.target
ln -s /dev/null etc/systemd/system/systemd-journald-audit.socket
ln -s /dev/null etc/systemd/system/systemd-tmpfiles-setup.service
ln -s /dev/null etc/systemd/system/systemd-remount-fs.service
printf '[Journal]\\nReadKMsg=no\\nAudit=\\n' >etc/systemd/journald.conf
mkdir .old; pivot_root . .old; umount -l /.old; cd /; echo web-1 >/etc/hostname
exec env -i container=test setpriv --bounding-set=-sys_time,-sys_module,-sys_rawio,-sys_boot \
    /lib/systemd/systemd --unit=test.target
"""


@contextmanager
def booted(machine, folder):
    """`machine` gives it its network."""
    require("systemctl", "setpriv", "pivot_root")
    mounts = psutil.disk_partitions(all=True)
    roots = [each.mountpoint for each in mounts if each.fstype == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("systemd needs a cgroup of its own")
    group = Path(roots[0], f"vedette-test-{machine.pid}")
    group.mkdir()
    folder.mkdir()
    join = ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', group]
    apart = ["unshare", "--pid", "--mount", "--cgroup", "--uts", "--ipc", "--kill-child"]
    command = [*join, *machine.prefix, *apart, "sh", "-ec", BOOT, "boot", folder, CHECKOUT]
    outer = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    try:
        [first] = soon(psutil.Process(outer.pid).children)
        soon(lambda: first.name() == "systemd")
        host = Namespace(first.pid, ["--all", "--root", "--wd"])
        host.address = machine.address
        soon(lambda: not host.run("systemctl", "is-active", "systemd-journald").returncode)
        yield host
    finally:
        outer.send_signal(signal.SIGKILL)
        outer.wait()
        soon(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for path, _, _ in os.walk(group, topdown=False):
            Path(path).rmdir()
