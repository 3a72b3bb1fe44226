"""The thresholds to begin with, for each kind of attack that the agent detects by itself."""

from vedette_schema.attacks import BRUTE_FORCE, WEB_ATTACK
from vedette_schema.policies import Rule

# A known address is blocked at ten times a threshold. The window for five failures is short so
# that a colleague's script with an old password, which fails every few seconds, stays below that.
_THRESHOLDS = [
    (BRUTE_FORCE, 5, "1m", "1d", "30d"),
    (BRUTE_FORCE, 15, "1h", "1d", "30d"),
    (WEB_ATTACK, 5, "10m", "4h", "7d"),
]

# A host's rule works while fleet is away, and fleet's protects the other hosts.
RULES = [
    Rule(
        "block_ip",
        {
            "trigger": trigger,
            "scope": scope,
            "threshold": threshold,
            "window": window,
            "duration": duration,
            "maxDuration": cap,
        },
    )
    for trigger, threshold, window, duration, cap in _THRESHOLDS
    for scope in ("host", "fleet")
]
