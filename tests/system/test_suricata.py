"""Suricata, with the manual's rules and intel's lists, reads a made-up capture. Nothing is sent."""

import hashlib
import json
import re
import ssl
import struct
import subprocess
from contextlib import suppress
from ipaddress import ip_address

import pytest

from docs.generate.recipes import recipes
from tests.support.namespaces import require
from tests.support.samples import submit, threat

pytestmark = pytest.mark.slow

*_, JOB, RULES, SETTINGS = (
    step["code"] for step in recipes()["suricata"]["steps"] if "code" in step
)
LOG = "outputs: [{eve-log: {enabled: yes, filename: eve.json, types: [alert]}}]"
CLIENT, SERVER, MALWARE = "10.0.0.1", "10.0.0.2", b"a listed file"
ADDRESS, DNS, TLS, HTTP, FILE = range(1900001, 1900006)
SYN, PUSH, ACK, FIN = 2, 8, 16, 1


def packet(source, target, protocol, payload):
    ends = ip_address(source).packed + ip_address(target).packed
    if ":" in source:
        return struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64) + ends + payload
    return struct.pack("!BxH4xBB2x", 0x45, 20 + len(payload), 64, protocol) + ends + payload


def datagram(port, target, service=9, data=b""):
    source = "fd00::1" if ":" in target else CLIENT
    return [packet(source, target, 17, struct.pack("!HHH2x", port, service, 8 + len(data)) + data)]


def query(port, name):
    labels = b"".join(bytes([len(each)]) + each for each in name.encode().split(b"."))
    return datagram(port, SERVER, 53, struct.pack("!HHH6x", 1, 256, 1) + labels + b"\0\0\1\0\1")


def connection(port, service, request, answer=b""):
    ends, sent, packets = [(CLIENT, port), (SERVER, service)], [0, 0], []
    turns = [(SYN, b""), (SYN | ACK, b""), (ACK, b""), (ACK, b"")]
    turns += [(PUSH | ACK, request), (PUSH | ACK, answer), (FIN | ACK, b""), (FIN | ACK, b"")]
    for turn, (flags, data) in enumerate([*turns, (ACK, b"")]):
        me, peer = turn % 2, 1 - turn % 2
        numbers = ends[me][1], ends[peer][1], sent[me], sent[peer]
        header = struct.pack("!HHIIBBH4x", *numbers, 5 << 4, flags, 65535)
        packets.append(packet(ends[me][0], ends[peer][0], 6, header + data))
        sent[me] += len(data) + bool(flags & (SYN | FIN))
    return packets


def download(port, host, body=b"harmless"):
    answer = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    return connection(port, 80, f"GET / HTTP/1.1\r\nHost: {host}\r\n\r\n".encode(), answer)


def hello(port, name):
    written, context = ssl.MemoryBIO(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), written, server_hostname=name).do_handshake()
    return connection(port, 443, written.read())


# What is sent, and the rule that it should set off.
TRAFFIC = [
    (datagram, ["45.20.0.5"], ADDRESS),
    (datagram, ["45.20.0.4"], None),
    (datagram, ["45.20.0.50"], None),
    (datagram, ["45.10.7.255"], ADDRESS),
    (datagram, ["45.10.8.0"], None),
    (datagram, ["45.10.4.76"], ADDRESS),
    (datagram, ["45.10.4.77"], None),
    (datagram, ["2a0b:4340::5"], ADDRESS),
    (datagram, ["2a0b:4340::6"], None),
    (datagram, ["2a0b:4341:0:ffff::1"], ADDRESS),
    (datagram, ["2a0b:4341:1::1"], None),
    (query, ["eViL.example"], DNS),
    (query, ["notevil.example"], None),
    (hello, ["evil.example"], TLS),
    (hello, ["good.example"], None),
    (download, ["Evil.example"], HTTP),
    (download, ["good.example"], None),
    (download, ["good.example", MALWARE], FILE),
]


def alerts(intel, folder):
    """The rules that each row of TRAFFIC sets off. Its client's port is 2000 plus its index."""
    folder.mkdir()
    for name, path in re.findall(r"fetch (\S+) 'https://intel.example(\S+)'", JOB):
        answer = intel.send("GET", path.removesuffix("&comments=false"))
        (folder / name).write_bytes(answer.raise_for_status().content)
    (folder / "vedette-categories.txt").write_text(re.search(r"echo '(59,.*)'", JOB)[1] + "\n")
    (folder / "vedette.rules").write_text(RULES + "\n")
    settings = SETTINGS.replace("/var/lib/suricata/rules", str(folder))
    (folder / "suricata.yaml").write_text(f"%YAML 1.1\n---\n{settings}\n{LOG}\n")
    capture = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 101)  # of raw IP packets
    for port, (make, arguments, _) in enumerate(TRAFFIC, 2000):
        for each in make(port, *arguments):
            capture += struct.pack("<IIII", port, 0, len(each), len(each)) + each
    (folder / "capture").write_bytes(capture)
    command = "suricata -c suricata.yaml -r capture -l . -k none --runmode single"
    done = subprocess.run(
        [*command.split(), "--init-errors-fatal"], cwd=folder, capture_output=True, text=True
    )
    said = done.stdout + done.stderr
    assert done.returncode == 0, said
    assert not re.search(r"(?m)^(E|Error): ", said), said
    events = map(json.loads, (folder / "eve.json").read_text().splitlines())
    return {(max(e["src_port"], e["dest_port"]) - 2000, e["alert"]["signature_id"]) for e in events}


def test_suricata_alerts_on_what_is_listed_and_on_nothing_beside_it(make_world, tmp_path):
    require("suricata")
    intel = make_world("intel").intel
    assert alerts(intel, tmp_path / "empty") == set()

    intel.post("/api/allowlist", {"value": "45.10.4.77", "reason": "ours"})
    submit(
        intel,
        *map(threat, ["45.20.0.5", "45.10.4.0/22", "2a0b:4340::5", "2a0b:4341::/48"]),
        threat("evil.example", "domain"),
        *(threat(hashlib.new(name, MALWARE).hexdigest(), "hash") for name in ("md5", "sha256")),
    )
    expected = {(n, rule) for n, (*_, rule) in enumerate(TRAFFIC) if rule}
    assert alerts(intel, tmp_path / "listed") == expected
