"""The CEL conditions of custom rules.

A short condition can ask for gigabytes, and nothing interrupts the library. So it runs in a child
process with limits, which is there only while events come.
"""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Object

IDLE_SECONDS = 10
_WORKER = Path(__file__).with_name("condition_worker.py")


class Conditions:
    """Any thread may use it. `costly` are the conditions that have broken the limits."""

    def __init__(self, hostname: str) -> None:
        self._host = {"hostname": hostname}
        self.available = find_spec("cel_expr_python") is not None
        self.costly: set[str] = set()
        self._lock = threading.Lock()
        self._worker: subprocess.Popen[bytes] | None = None
        self._used_at = 0.0

    def check(self, condition: str) -> None:
        """Raises `ValueError` if it cannot be evaluated."""
        if not self.available:
            raise ValueError("conditions need the extra vedette-agent[rules]")
        self.costly.discard(condition)
        if error := self._ask(condition, None).get("error"):
            raise ValueError(f"its condition is not valid: {error}")

    def holds(self, condition: str, event: AgentEvent) -> bool:
        facts = {
            "type": event.type,
            "severity": event.severity,
            "confidence": event.confidence,
            "sigmaRuleId": event.sigma_rule_id,
            "details": event.details,
        }
        variables = {"event": facts, "host": self._host}
        return condition not in self.costly and "holds" in self._ask(condition, variables)

    def close_if_idle(self) -> None:
        if time.monotonic() - self._used_at > IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _ask(self, condition: str, variables: Object | None) -> Object:
        question = json.dumps([condition, variables], default=str).encode() + b"\n"
        with self._lock:
            self._used_at = time.monotonic()
            # Twice, since something other than the condition may have ended the worker.
            for _ in range(2):
                with suppress(OSError, ValueError):
                    return self._exchange(question)
                self._stop()
            self.costly.add(condition)
            return {}

    def _exchange(self, question: bytes) -> Object:
        worker = self._worker = self._worker or subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert worker.stdin
        assert worker.stdout
        worker.stdin.write(question)
        worker.stdin.flush()
        answer: Object = json.loads(worker.stdout.readline())
        return answer

    def _stop(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(OSError), worker:
                worker.kill()
