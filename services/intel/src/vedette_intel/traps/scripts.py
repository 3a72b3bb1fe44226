"""Reads an attacker's commands, and never runs one: what is distinctive, and what is fetched."""

import base64
import hashlib
import re
from contextlib import suppress

from vedette_schema.indicators import Indicator, InvalidIndicator, canonical, host_of, is_public

# Programs that look around or keep house. Everyone runs them, so they link nobody.
_EVERYDAY_WORDS = """
    [ apt apt-get arch awk basename bash cat cd clear command curl-for-own-address cut date df
    dir dmesg dmidecode do done du echo egrep else enable env exit export false fi file find for
    free getconf getent grep groups head help history hostname hostnamectl id if ifconfig ip
    last lastlog linuxshell locate logout ls lsb_release lsblk lscpu lsmod lsof lspci lsusb more
    mount netstat nproc nvidia-smi passwd ping printenv printf ps pwd quit route sed set sh
    shell show sleep sort ss stat su system tail test then top tr true type ulimit uname uniq
    unset uptime users w wc whereis which who whoami xargs yum
"""
_EVERYDAY = frozenset(_EVERYDAY_WORDS.split())
_WRAPPERS = frozenset(["sudo", "busybox", "nohup", "time", "timeout", "!"])
_ADDRESS_SERVICES = (
    r"(?:ifconfig\.(?:me|co|io)|ipinfo\.io|icanhazip\.com"
    r"|ipify\.org|ip-api\.com|ident\.me|checkip\.amazonaws\.com)"
)
_ASKS_OWN_ADDRESS = re.compile(rf"\b(?:curl|wget)\b[^;|&\n]{{0,40}}{_ADDRESS_SERVICES}[^\s;|&]*")
_IS_ADDRESS_SERVICE = re.compile(rf"(?:\A|\.){_ADDRESS_SERVICES}\Z")

# Shorter than this, what is left of a script could be a coincidence.
_SHORTEST_SCRIPT = 40
# A line this long is a tool's signature, even if each program in it is an everyday one.
_SIGNATURE_LENGTH = 200

_INNER_SHELL = re.compile(r"""\A\S*\b(?:ba)?sh +-c +(["'])(.*)\1\Z""", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_SEPARATOR = re.compile(r"[;|\n`(){}]|(?<![>0-9])&")
_WRITES = re.compile(r">>?+ *+(?!/dev/null|&)")
_NEW_PASSWORD = re.compile(r"\becho\b[^|]{0,200}(?=\| *(?:sudo +)?(?:ch)?passwd)")
_WORD = re.compile(r"[A-Za-z0-9+/=]{60,}|[A-Za-z0-9]+")
_LOOKS_RANDOM = re.compile(r"[0-9]|[a-z][A-Z].*[a-z][A-Z]|(?i:[^aeiouy]{5})|\A[A-Z]{5,6}\Z")
_SSH_KEY = re.compile(r"(?:ssh-(?:rsa|ed25519|dss)|ecdsa-sha2-nistp[0-9]+) +(AAAA[A-Za-z0-9+/]+=*)")
_FETCH = re.compile(r"\b(?:wget|curl|fetch|lwp-download)\b([^;|&\n`)]*)")
_TAKES_A_VALUE = frozenset(["-O", "-o", "-P", "-A", "-U", "-H", "-e", "-x", "-d", "--output"])
_TARGET = re.compile(r"(?:https?|ftp|tftp)://\S+|[\w.-]+\.[\w-]+(?::[0-9]+)?/\S*")


def distinctive(commands: list[str]) -> str | None:
    """What sets a script apart, with its random parts masked. None for everyday commands."""
    lines = []
    for command in commands:
        command = _ASKS_OWN_ADDRESS.sub("curl-for-own-address", command.strip())
        command = inner[2] if (inner := _INNER_SHELL.match(command)) else command
        masked = _mask(command)
        if len(masked) >= _SIGNATURE_LENGTH or not _is_everyday(command):
            lines.append(masked)
    script = "\n".join(dict.fromkeys(lines))
    return script if len(script) >= _SHORTEST_SCRIPT else None


def _is_everyday(command: str) -> bool:
    bare = _QUOTED.sub("''", command)
    if _WRITES.search(bare):
        return False
    for part in _SEPARATOR.split(bare):
        words = (word.rpartition("/")[2] for word in part.split() if "=" not in word)
        program = next((w for w in words if w not in _WRAPPERS and w[:1].isalpha()), "true")
        if program not in _EVERYDAY or (program in ("sh", "bash") and part.split()[1:]):
            return False
    return True


def _mask(command: str) -> str:
    """Addresses, numbers, made-up names and passwords vary between runs. Keys and blobs do not."""

    def mask(word: re.Match[str]) -> str:
        return "#" if len(word[0]) < 60 and _LOOKS_RANDOM.search(word[0]) else word[0]

    masked = _WORD.sub(mask, _NEW_PASSWORD.sub("echo #", command))
    return " ".join(re.sub(r"#(?:[.:]#)+", "#", masked).split())


def ssh_keys(commands: list[str]) -> list[str]:
    """The fingerprints of public keys, as `ssh-keygen -l` shows them."""
    fingerprints = []
    for blob in dict.fromkeys(key for command in commands for key in _SSH_KEY.findall(command)):
        with suppress(ValueError):
            digest = hashlib.sha256(base64.b64decode(blob)).digest()
            fingerprints.append("SHA256:" + base64.b64encode(digest).decode().rstrip("="))
    return fingerprints


def fetched(commands: list[str]) -> list[str]:
    targets = []
    for arguments in (found for command in commands for found in _FETCH.findall(command)):
        words = [word.strip("'\"") for word in arguments.split()]
        targets += [
            word
            for earlier, word in zip(["", *words], words, strict=False)
            if (earlier not in _TAKES_A_VALUE or "://" in word)
            and "$" not in word
            and _TARGET.fullmatch(word)
        ]
    return targets


def download(text: str) -> Indicator | None:
    """The URL, if it can be a place that tools come from."""
    try:
        url = canonical("url", text) if _TARGET.match(text) else None
    except InvalidIndicator:
        return None
    host = host_of(url.value) if url else None
    if host is None or _IS_ADDRESS_SERVICE.search(host.value):
        return None
    return url if host.type == "domain" or is_public(host.value) else None
