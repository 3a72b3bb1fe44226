"""All that the agent watches, and what it can find there."""

from collections.abc import Callable, Sequence
from pathlib import Path

from vedette_agent.blocking.protection import Protection
from vedette_agent.blocklist_hits import BlocklistHits
from vedette_agent.bundle import Bundle
from vedette_agent.findings import Report
from vedette_agent.logs.watcher import Watcher
from vedette_agent.malware.detector import MalwareDetector
from vedette_agent.sigma.detector import SigmaDetector
from vedette_agent.state import State
from vedette_schema.attacks import BLOCKLIST_HIT
from vedette_schema.feeds import Family
from vedette_schema.fleet import RuleCount

_FOR_AI_AGENTS = "ATR rules are for the traffic of AI agents, which this agent does not see"


class Detectors:
    def __init__(
        self,
        state: State,
        protection: Protection,
        bundle: Bundle,
        report: Report,
        *,
        parsers: Path,
        proxies: Sequence[str],
        audit_log: Path,
        folders: Sequence[Path],
    ) -> None:
        self._bundle = bundle
        self._sigma = SigmaDetector(state, bundle, report, audit_log)
        self._malware = MalwareDetector(state, bundle, report, folders)
        inspectors = [self._sigma.inspect, BlocklistHits(protection, bundle).inspect]
        self.watcher = Watcher(state, state.health, report, inspectors, parsers, proxies)

    @property
    def jobs(self) -> list[Callable[[], None]]:
        return [self.watcher.run, self._sigma.run, self._malware.run]

    def detects(self) -> list[str]:
        hits = {BLOCKLIST_HIT} if self.watcher.logs() else set()
        return sorted(self.watcher.detects | self._sigma.detects | self._malware.detects | hits)

    def rules(self) -> dict[Family, RuleCount]:
        left_alone = self._bundle.count("atr")
        atr = RuleCount(0, {_FOR_AI_AGENTS: left_alone} if left_alone else {})
        return {"sigma": self._sigma.count, "yara": self._malware.count, "atr": atr}

    def close(self) -> None:
        self.watcher.close()
        self._malware.close()
