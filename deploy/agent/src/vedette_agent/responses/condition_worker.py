"""A program that evaluates CEL, a JSON line at a time. The kernel ends it if one costs too much."""

import json
import resource
import signal
import sys
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

MAX_BYTES = 256 << 20
MAX_CPU_SECONDS = 1

_MAP = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
_compile = lru_cache(maxsize=256)(cel.NewEnv(variables={"event": _MAP, "host": _MAP}).compile)


def _answer(condition: str, variables: dict[str, Any] | None) -> dict[str, object]:
    try:
        expression = _compile(condition)
        if expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            return {"error": "it gives neither true nor false"}
        holds = variables is not None and expression.eval(data=variables).value() is True
    except (RuntimeError, ValueError, TypeError) as error:
        return {"error": str(error).partition("\n")[0].removeprefix("INVALID_ARGUMENT: ")[:200]}
    return {"holds": True} if holds else {}


def _integer(digits: str) -> int | float:
    """One integer too large for CEL would make all of an event's details unreadable."""
    return int(digits) if len(digits) < 19 else float(digits)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for line in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        print(json.dumps(_answer(*json.loads(line, parse_int=_integer))), flush=True)
