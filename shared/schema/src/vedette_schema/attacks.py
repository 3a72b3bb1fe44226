"""What fleet and its agents agree on about attacks and sign-ins."""

from datetime import timedelta

BRUTE_FORCE = "brute_force"
WEB_ATTACK = "web_attack"
MALWARE_DETECTED = "malware_detected"
SUSPICIOUS_PROCESS = "suspicious_process"
SUSPICIOUS_LOG = "suspicious_log"
BLOCKLIST_HIT = "blocklist_hit"
SIGN_IN = "sign_in"
SUSPICIOUS_SIGN_IN = "suspicious_sign_in"
# What vedette-agent reports as a threat, and the one that fleet raises by itself.
THREAT_TYPES = (
    *(BRUTE_FORCE, WEB_ATTACK, MALWARE_DETECTED, SUSPICIOUS_PROCESS, SUSPICIOUS_LOG),
    *(BLOCKLIST_HIT, SUSPICIOUS_SIGN_IN),
)

# A `malware_detected` that only matched a YARA rule or the hash list names its hash under these
# keys, and is not shared with intel.
MATCH_KEYS = ("fileSha256", "listedHash")

# Fewer failed sign-ins than this on one host may be somebody's typing errors.
ATTACK_ATTEMPTS = 10
ATTACK_WINDOW = timedelta(hours=1)

# An address from which somebody has signed in is known, and gets higher thresholds.
KNOWN_FOR = timedelta(days=30)
KNOWN_FACTOR = 10
