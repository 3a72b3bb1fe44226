"""What commands do, in ATT&CK's terms, and what a defender should do about it."""

import re

import msgspec


class Behaviour(msgspec.Struct, frozen=True):
    tag: str
    technique: str
    pattern: re.Pattern[str]
    deed: str  # completes "They ..."
    advice: str | None
    headline: str | None  # names a campaign, for behaviour that does harm


def _known(
    tag: str,
    technique: str,
    pattern: str,
    deed: str,
    advice: str | None = None,
    headline: str | None = None,
) -> Behaviour:
    return Behaviour(tag, technique, re.compile(pattern), deed, advice, headline)


# The first match names a campaign, so the most specific come first. Attackers write the input, so
# gaps in the patterns have a maximum length, which keeps matching fast.
BEHAVIOURS = (
    _known(
        "ssh-backdoor",
        "T1098.004",
        r"(>|\btee\b|\bcp\b|\bmv\b)[^;|&\n]{0,80}authorized_keys",
        "add their own key to authorized_keys",
        "Search every account's ~/.ssh/authorized_keys for keys that nobody can vouch for. "
        "A new password does not lock such a key out.",
        "SSH key backdoor",
    ),
    _known(
        "cryptominer",
        "T1496",
        r"stratum\+(tcp|ssl)|--donate-level"
        r"|(\./|\b(wget|curl)\b[^;|&\n]{0,200})(xmrig|minerd|c3pool)",
        "start a cryptocurrency miner",
        "Look for unexplained CPU load, and for connections to mining pools.",
        "Cryptominer",
    ),
    _known(
        "reverse-shell",
        "T1059.004",
        r"/dev/tcp/|\b(nc|ncat|netcat)\b[^;|&\n]{0,80} -[ec] ",
        "open a connection back from the shell",
        "Restrict outbound connections from servers, and review those that shells have opened.",
        "Reverse shell",
    ),
    _known(
        "downloader",
        "T1105",
        r"\b(wget|curl|tftp|ftpget)\b[^;|&\n]{0,200}[\w-]\.[\w-]",
        "download further tools",
        "Block the download addresses at the proxy, and search its logs for them.",
        "Malware dropper",
    ),
    _known(
        "data-theft",
        "T1005",
        r"TelegramDesktop|/var/spool/sms|wallet\.dat|\.aws/credentials"
        r"|\bcat\b[^;|&\n]{0,80}id_(rsa|ed25519)\b",
        "search for stored sessions, messages or keys",
        "On a host that they entered, treat stored sessions and keys as stolen, and replace them.",
        "Search for stored secrets",
    ),
    _known(
        "shadow-theft",
        "T1003.008",
        r"\b(cat|cp|grep|head|tail)\b[^;|&\n]{0,80}/etc/shadow",
        "read the password hashes",
        "Change every local password on a host that they entered.",
        "Password hash theft",
    ),
    _known(
        "new-account",
        "T1136.001",
        r"\b(useradd|adduser)\b",
        "create an account",
        "Check /etc/passwd and sudoers for accounts that nobody created.",
        "Backdoor account",
    ),
    _known(
        "password-change",
        "T1098",
        r"\bchpasswd\b|(^|[|;&] {0,3})passwd\b",
        "change an account's password",
        "Check when each local password last changed.",
        "Account takeover",
    ),
    _known(
        "cron",
        "T1053.003",
        r"\bcrontab +(?!-[lr]\b)[-/\w.$]|>[^;|&\n]{0,20}/(etc|var/spool)/cron",
        "install a cron job",
        "Review every user's crontab and /etc/cron.*.",
        "Cron backdoor",
    ),
    _known(
        "defence-off",
        "T1562.004",
        r"\biptables +(-F|stop)|\bufw +disable|\bstop +(firewalld|iptables)|firewall2 +stop",
        "switch the firewall off",
        "Alert on changes to host firewalls.",
        "Firewall tampering",
    ),
    _known(
        "file-attributes",
        "T1222.002",
        r"\b(chattr|chmod)\b",
        "change files' permissions or attributes",
    ),
    _known(
        "history-wipe",
        "T1070.003",
        r"\bhistory +-c|HISTFILE=/dev/null"
        r"|\bunset\b[^;|&\n]{0,80}HISTFILE|\brm\b[^;|&\n]{0,80}_history",
        "hide their shell history",
        "Do not rely on shell history; send audit logs off the host.",
    ),
    _known(
        "log-wipe",
        "T1070.002",
        r"(\brm\b[^;|&\n]{0,80}|> {0,3})/var/log",
        "erase system logs",
        "Send logs off the host as they are written.",
    ),
    _known("process-discovery", "T1057", r"(^|[|;&(] {0,3})(ps|top)\b", "list the processes"),
    _known(
        "network-discovery",
        "T1016",
        r"\bifconfig\b(?!\.)|\bip +(a|addr|r|route)\b",
        "read the network's set-up",
    ),
    _known(
        "user-discovery",
        "T1033",
        r"(^|[|;&(] {0,3})(whoami|id|w|who)\b",
        "see who is signed in",
    ),
    _known(
        "host-discovery",
        "T1082",
        r"\b(uname|lscpu|lspci|nproc|nvidia-smi|uptime)\b"
        r"|/proc/(cpuinfo|meminfo|version)|\bfree +-",
        "survey the host's system and hardware",
    ),
)
SHELL = "T1059.004"
TRANSFER = "T1105"


def seen_in(commands: list[str]) -> list[Behaviour]:
    return [each for each in BEHAVIOURS if any(map(each.pattern.search, commands))]


def tagged(tags: frozenset[str]) -> list[Behaviour]:
    return [each for each in BEHAVIOURS if each.tag in tags]
