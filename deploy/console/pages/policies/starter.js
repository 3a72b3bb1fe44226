// Written by `make docs`. Change shared/schema, not this file.

export const starterPolicy = {
  "name": "Starter",
  "rules": [
    {
      "type": "block_ip",
      "config": {
        "trigger": "brute_force",
        "scope": "host",
        "threshold": 5,
        "window": "1m",
        "duration": "1d",
        "maxDuration": "30d"
      },
      "enabled": true
    },
    {
      "type": "block_ip",
      "config": {
        "trigger": "brute_force",
        "scope": "fleet",
        "threshold": 5,
        "window": "1m",
        "duration": "1d",
        "maxDuration": "30d"
      },
      "enabled": true
    },
    {
      "type": "block_ip",
      "config": {
        "trigger": "brute_force",
        "scope": "host",
        "threshold": 15,
        "window": "1h",
        "duration": "1d",
        "maxDuration": "30d"
      },
      "enabled": true
    },
    {
      "type": "block_ip",
      "config": {
        "trigger": "brute_force",
        "scope": "fleet",
        "threshold": 15,
        "window": "1h",
        "duration": "1d",
        "maxDuration": "30d"
      },
      "enabled": true
    },
    {
      "type": "block_ip",
      "config": {
        "trigger": "web_attack",
        "scope": "host",
        "threshold": 5,
        "window": "10m",
        "duration": "4h",
        "maxDuration": "7d"
      },
      "enabled": true
    },
    {
      "type": "block_ip",
      "config": {
        "trigger": "web_attack",
        "scope": "fleet",
        "threshold": 5,
        "window": "10m",
        "duration": "4h",
        "maxDuration": "7d"
      },
      "enabled": true
    }
  ]
};
