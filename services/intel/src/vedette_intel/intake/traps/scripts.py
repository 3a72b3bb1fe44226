"""Finds the distinctive script and the downloads in an attacker's commands. None is ever run."""

import base64
import hashlib
import re
from contextlib import suppress

from vedette_schema.indicators import Indicator, InvalidIndicator, canonical, host_of, is_public

# Unrelated attackers could share a masked script shorter than this by coincidence.
_SHORTEST_SCRIPT = 40
# A script needs this many letters besides the download-and-run commands that every botnet uses.
_OWN_LETTERS = 12
# A line this long identifies a tool, even if it changes nothing on the host.
_SIGNATURE_LENGTH = 200

# Commands that change the host. The others are reconnaissance, which all attackers have in common.
_ACTS = re.compile(
    r"""(?<!2)>>?+\ *+(?!/dev/null|&)
    | \|\ *+(?:sudo\ )?(?:\S{0,20}/)?(?:(?:ba)?sh|perl|python[0-9]?)\b
    | (?:\A|[;&|(\n]|\b(?:then|do|sudo|busybox|nohup)\b)\ *+(?:/usr)?(?:/s?bin/)?(?:
        (?:chattr|chmod|chown|chpasswd|cp|dd|ftpget|insmod|kill|killall|ln|mkdir|mv|ncat|pkill|rm
           |tar|tee|tftp|touch|useradd|usermod)\b
        | (?:curl|wget|nc)\ (?!--?(?:version|help|V|h)\b)
        | (?:sed\ -i|crontab\ (?!-l)|iptables\ (?!-L))
        | (?:systemctl|service)\ [^;|&\n]{0,60}\b(?:stop|start|restart|enable|disable)\b
        | (?:(?:ba)?sh|perl|python[0-9]?)\ (?:-[ce]\ |[\w./])
        | \./ | /(?:tmp|var|dev/shm|root|home)/)""",
    re.VERBOSE,
)
_BOILERPLATE = re.compile(
    r"\b(?:bash|bin|busybox|cd|chmod|curl|dev|ftp|ftpget|get|https?|mnt|nohup|null|rm|root|run|sh"
    r"|shm|tftp|tmp|var|wget|bins?)\b|[-+][\w-]+|://\S+|[^A-Za-z]"
)
_INNER_SHELL = re.compile(r"""\b(?:ba)?sh +-c +(?:"([^"]*)"|'([^']*)')""")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_PASSWORD = re.compile(
    r"(?<=\becho )[^|;]{0,200}(?=\| *(?:sudo +)?(?:ch)?passwd)|(?<= -p )(?![/.~$])[^\s;&|]+"
)
_MADE_UP_FILE = re.compile(r"(?:\./|\bchmod +\S{1,12} +(?:\S{0,80}/)?)([\w.-]{2,64})(?![\w./-])")
_FILE_NAME = re.compile(r"[\w.-]+")
_WORD = re.compile(r"[A-Za-z0-9+/=]{60,}|[A-Za-z0-9]+")
_LOOKS_RANDOM = re.compile(r"[0-9]|[a-z][A-Z].*[a-z][A-Z]|(?i:[^aeiouy]{5})|\A[A-Z]{5,6}\Z")
_SSH_KEY = re.compile(r"(?:ssh-(?:rsa|ed25519|dss)|ecdsa-sha2-nistp[0-9]+) +(AAAA[A-Za-z0-9+/]+=*)")

# A fetch, its arguments, and the pipe that may follow.
_FETCH = re.compile(r"\b(wget|curl)\b([^;|&\n`)]*)(\|[^;&\n]{0,200})?")
_SAVES = re.compile(r" -[a-zA-Z]*[oO]| --(?:output|remote-name)|(?<!2)>")
_DISCARDS = re.compile(r"O *-(?:\s|\Z)|[oO] */dev/null|--spider")
_IS_EXECUTED = re.compile(r"""(?:sh +<\(|(?:-c|eval) +["']?\$\() *\Z""")
_NOT_A_TARGET = frozenset(["-A", "-U", "-H", "-e", "-x", "-d", "--referer"])
_OUTPUT = frozenset(["-O", "-o", "-P", "--output"])
_TARGET = re.compile(r"(?:https?|ftp|tftp)://\S+|[\w.-]+\.[\w-]+(?::[0-9]+)?/\S*")


def distinctive(commands: list[str]) -> str | None:
    """What sets a script apart, with its random parts masked. None for everyday commands."""
    made_up = {name for command in commands for name in _MADE_UP_FILE.findall(command)}
    lines = []
    for command in map(_unwrapped, commands):
        masked = _mask(command, made_up)
        deeds = _FETCH.sub(lambda fetch: fetch[0] if _is_kept(fetch) else "true", command)
        if len(masked) >= _SIGNATURE_LENGTH or _ACTS.search(_QUOTED.sub("''", deeds)):
            lines.append(masked)
    script = "\n".join(dict.fromkeys(lines))
    own = len(_BOILERPLATE.sub("", script))
    return script if len(script) >= _SHORTEST_SCRIPT and own >= _OWN_LETTERS else None


def _unwrapped(command: str) -> str:
    def inside(shell: re.Match[str]) -> str:
        script = shell[1] or shell[2] or ""
        return shell[0] if script.startswith("$(") else script

    return _INNER_SHELL.sub(inside, command.strip())


def _mask(command: str, made_up: set[str]) -> str:
    """Mask what varies between runs: addresses, numbers, file names and passwords, but not keys."""

    def mask(word: re.Match[str]) -> str:
        return "#" if len(word[0]) < 60 and _LOOKS_RANDOM.search(word[0]) else word[0]

    named = _FILE_NAME.sub(lambda name: "#" if name[0] in made_up else name[0], command)
    masked = _WORD.sub(mask, _PASSWORD.sub("#", named))
    return " ".join(re.sub(r"#(?:[.:]#)+", "#", masked).split())


def ssh_keys(commands: list[str]) -> list[str]:
    """The fingerprints of public keys, as `ssh-keygen -l` shows them."""
    fingerprints = []
    for blob in dict.fromkeys(key for command in commands for key in _SSH_KEY.findall(command)):
        with suppress(ValueError):
            digest = hashlib.sha256(base64.b64decode(blob)).digest()
            fingerprints.append("SHA256:" + base64.b64encode(digest).decode().rstrip("="))
    return fingerprints


def fetched(commands: list[str], *, kept: bool) -> list[str]:
    """The wget and curl targets that are saved or run if `kept`, and otherwise the rest."""
    targets = []
    for fetch in (found for command in commands for found in _FETCH.finditer(command)):
        if _is_kept(fetch) != kept:
            continue
        words = [word.strip("'\"") for word in fetch[2].replace(">", " > ").split()]
        targets += [
            word
            for earlier, word in zip(["", *words], words, strict=False)
            if earlier not in _NOT_A_TARGET
            and (earlier not in _OUTPUT or "://" in word)
            and "$" not in word
            and _TARGET.fullmatch(word)
        ]
    return targets


def _is_kept(fetch: re.Match[str]) -> bool:
    """Whether the download is saved or run, unlike an IP address check or a connection test."""
    program, arguments, pipe = fetch[1], fetch[2], fetch[3] or ""
    before = fetch.string[max(fetch.start() - 12, 0) : fetch.start()]
    if _ACTS.search(pipe) or _IS_EXECUTED.search(before):
        return True
    return not _DISCARDS.search(arguments) and (program == "wget" or bool(_SAVES.search(arguments)))


def download(text: str) -> Indicator | None:
    """The text as a URL indicator, if its host is a domain or a public address."""
    try:
        url = canonical("url", text) if _TARGET.match(text) else None
    except InvalidIndicator:
        return None
    host = host_of(url.value) if url else None
    if host is None:
        return None
    return url if host.type == "domain" or is_public(host.value) else None
