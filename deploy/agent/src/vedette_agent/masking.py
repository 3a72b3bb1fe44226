"""Keeps the secrets in command lines and log lines on the host, since every viewer reads events."""

from typing import Any

import re2

MASK = "***"
_NAME = (
    r"[\w.-]*(?:pass(?:word|wd|phrase)?|secret|token|credentials?|(?:api|access|private)[_-]?key)"
)
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s"'&]+)"""
# Each pattern's group is what comes before the secret.
_SECRETS = [
    re2.compile(each)
    for each in (
        r"""(?i)(\b(?:bearer|basic|authorization: token) +)[^\s"']+""",
        r"(?i)(\bcookie: *)[^\s;]+(?:; *[^\s;]+)*",
        r"""(?i)(\b(?:authorization|x-[\w-]*(?:key|auth)): *)[^\s"']{12,}""",
        r"(://[^\s/:@]*:)[^\s/]+@",
        r"((?:^|\s)(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])[^\s:]*:)\S+",
        rf"""(?i)({_NAME}(?:_\w+)?["']? ?[=:] *){_VALUE}""",
        rf"(?i)(\s--?{_NAME} +){_VALUE}",
        r"(\b(?:sshpass +-p *|(?:mysql|mariadb)\w*(?: .*?)? -p|redis-cli(?: .*?)? -a +))\S+",
        r"""(?i)([?&](?:key|auth|pwd?|code|jwt|sid|sig|[\w.-]*(?:signature|sess\w*))=)[^\s"&]+""",
        r"(\b[a-z]{3}_)[\w-]{43,}",
    )
]


def masked(text: str) -> str:
    """It knows the usual ways to give a secret, and cannot find one that stands bare."""
    for pattern in _SECRETS:
        text = pattern.sub(_hide, text)
    return text


def _hide(found: Any) -> str:
    return f"{found[1]}{MASK}{'@' if found[0].endswith('@') else ''}"
