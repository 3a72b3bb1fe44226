"""The log sources that a Sigma rule may name here, and the fields that each has."""

from collections.abc import Mapping
from typing import Literal

Source = Literal["process", "auditd", "web", "syslog"]
# What a rule's keywords are searched in.
FULL_TEXT = "full_text"
# Each field of a web rule, with its name in a log's entry. SigmaHQ's rules look for paths in
# cs-uri-query too, so that has the whole target.
WEB_FIELDS = {
    "cs-method": "method",
    "cs-uri": "path",
    "cs-uri-query": "path",
    "c-uri": "path",
    "c-uri-query": "path",
    "sc-status": "status",
    "cs-user-agent": "agent",
    "c-useragent": "agent",
    "cs-referer": "referer",
    "cs-host": "host",
    "cs-username": "user",
}
_PROCESS_FIELDS = (
    *("Image", "CommandLine", "CurrentDirectory", "User", "LogonId", "ProcessId"),
    *("ParentImage", "ParentCommandLine", "ParentProcessId"),
)
_AUDIT_NUMBERS = ("pid", "ppid", "uid", "euid", "auid", "gid", "egid", "ses", "argc", "exit")
_AUDIT_FIELDS = (
    *("type", "SYSCALL", "success", "exe", "comm", "key", "tty", "cwd", "name", "nametype"),
    *("proctitle", "unit", "acct", "op", "res", "cmd", "terminal", "addr"),
    *(f"a{number}" for number in range(16)),
    *_AUDIT_NUMBERS,
)
FIELDS: Mapping[Source, tuple[str, ...]] = {
    "process": (FULL_TEXT, *_PROCESS_FIELDS),
    "auditd": (FULL_TEXT, *_AUDIT_FIELDS),
    "web": (FULL_TEXT, "c-ip", "cs-uri-stem", "c-uri-stem", *WEB_FIELDS),
    "syslog": (FULL_TEXT,),
}
NUMBERS = {"sc-status", "LogonId", "ProcessId", "ParentProcessId", *_AUDIT_NUMBERS}
_SSHD = ("sshd", "sshd-session", "sshd-auth")
# Any other service is taken as the name of its program.
_PROGRAMS = {
    "syslog": (),
    "sshd": _SSHD,
    "auth": (*_SSHD, "sudo", "su", "login", "passwd", "useradd", "usermod", "groupadd", "pkexec"),
    "cron": ("cron", "crond", "crontab", "anacron"),
    "clamav": ("clamd", "clamscan", "clamonacc", "freshclam"),
    "guacamole": ("guacd",),
    "apache": ("apache", "apache2", "httpd"),
}


class CannotRun(Exception):
    """Its text is the reason under which the rule is counted."""


def locate(
    product: str | None, category: str | None, service: str | None
) -> tuple[Source, tuple[str, ...]]:
    """The source for a rule's `logsource`, and the programs that it is limited to, if any."""
    match product, category, service:
        case "linux", "process_creation", _:
            return "process", ()
        case "linux", None, "auditd":
            return "auditd", ()
        case None | "linux", "webserver", None:
            return "web", ()
        case "linux", None, None:
            return "syslog", ()
        case ("linux", None, str(name)) | (None, None, "apache" | "nginx" as name):
            return "syslog", _PROGRAMS.get(name, (name,))
        case None | "linux", _, _:
            raise CannotRun("for a log source that the agent does not have")
    raise CannotRun("for another product than Linux")
