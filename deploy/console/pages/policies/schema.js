// Written by `make docs`. Change shared/schema, not this file.

export const DEFAULTS = {
  "block_ip": {
    "trigger": null,
    "threshold": 5,
    "window": "1h",
    "duration": "1h",
    "scope": "host",
    "includePrivate": false,
    "maxDuration": null,
    "simulate": false
  },
  "alert_threshold": {
    "severity": null,
    "countPerHour": null,
    "notifyChannels": []
  },
  "auto_respond": {
    "trigger": null,
    "action": null,
    "minConfidence": null,
    "requireApproval": false,
    "duration": "1h"
  },
  "custom": {
    "condition": null,
    "action": null,
    "params": null
  }
};

export const THREAT_TYPES = [
  "brute_force",
  "web_attack",
  "malware_detected",
  "suspicious_process",
  "suspicious_log",
  "blocklist_hit",
  "suspicious_sign_in"
];

export const ACTIONS = [
  "kill_process",
  "quarantine_file",
  "block_ip",
  "isolate_host"
];

export const SEVERITIES = [
  "low",
  "medium",
  "high",
  "critical"
];
