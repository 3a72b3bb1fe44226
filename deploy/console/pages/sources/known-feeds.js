// Written by `make docs`. Change vedette_client/known_feeds.py, not this file.

export const KNOWN_FEEDS = [
  {
    "name": "spamhaus-drop",
    "holds": "IPv4 ranges that criminals have hijacked or leased",
    "url": "https://www.spamhaus.org/drop/drop_v4.json",
    "terms": "Free of charge. Credit The Spamhaus Project, and fetch at most once an hour.",
    "termsUrl": "https://www.spamhaus.org/blocklists/drop-fair-use-policy/",
    "intervalMinutes": 720,
    "category": null,
    "severity": "high"
  },
  {
    "name": "spamhaus-drop-v6",
    "holds": "IPv6 ranges that criminals have hijacked or leased",
    "url": "https://www.spamhaus.org/drop/drop_v6.json",
    "terms": "Free of charge. Credit The Spamhaus Project, and fetch at most once an hour.",
    "termsUrl": "https://www.spamhaus.org/blocklists/drop-fair-use-policy/",
    "intervalMinutes": 720,
    "category": null,
    "severity": "high"
  },
  {
    "name": "firehol-level1",
    "holds": "Addresses and ranges from several cautious lists, and unrouted ranges",
    "url": "https://iplists.firehol.org/files/firehol_level1.netset",
    "terms": "No licence of its own. Each list in it keeps its terms.",
    "termsUrl": "https://github.com/firehol/blocklist-ipsets",
    "intervalMinutes": 360,
    "category": null,
    "severity": null
  },
  {
    "name": "ipsum",
    "holds": "Addresses that are on three or more public blocklists",
    "url": "https://raw.githubusercontent.com/stamparm/ipsum/master/levels/3.txt",
    "terms": "The Unlicense.",
    "termsUrl": "https://github.com/stamparm/ipsum",
    "intervalMinutes": 720,
    "category": null,
    "severity": null
  },
  {
    "name": "blocklist-de",
    "holds": "Addresses reported for attacks on servers in the last 48 hours",
    "url": "https://lists.blocklist.de/lists/all.txt",
    "terms": "Free, except for heavy downloading. No formal licence.",
    "termsUrl": "https://www.blocklist.de/en/terms.html",
    "intervalMinutes": 60,
    "category": "bruteforce",
    "severity": null
  },
  {
    "name": "cins-army",
    "holds": "Addresses that score badly on the CINS network's sensors",
    "url": "https://cinsscore.com/list/ci-badguys.txt",
    "terms": "Offered for any use. No formal licence.",
    "termsUrl": "https://cinsscore.com/",
    "intervalMinutes": 120,
    "category": "scanner",
    "severity": null
  },
  {
    "name": "et-compromised",
    "holds": "Addresses of compromised hosts, from Emerging Threats",
    "url": "https://rules.emergingthreats.net/blockrules/compromised-ips.txt",
    "terms": "Free to download. No licence is stated for the list.",
    "termsUrl": "https://rules.emergingthreats.net/",
    "intervalMinutes": 720,
    "category": null,
    "severity": null
  },
  {
    "name": "binary-defense",
    "holds": "Addresses on Binary Defense's Artillery banlist",
    "url": "https://www.binarydefense.com/banlist.txt",
    "terms": "Not for resale, nor for a product or service that others pay for.",
    "termsUrl": "https://www.binarydefense.com/banlist.txt",
    "intervalMinutes": 720,
    "category": null,
    "severity": null
  },
  {
    "name": "urlhaus",
    "holds": "Recent URLs that spread malware, from abuse.ch",
    "url": "https://urlhaus.abuse.ch/downloads/csv_recent/",
    "terms": "Free for not-for-profit use. Commercial use may need a paid subscription.",
    "termsUrl": "https://abuse.ch/terms-of-use/",
    "intervalMinutes": 60,
    "category": "malware",
    "severity": null
  },
  {
    "name": "phishing-database",
    "holds": "Active phishing domains",
    "url": "https://raw.githubusercontent.com/Phishing-Database/Phishing.Database/master/phishing-domains-ACTIVE.txt",
    "terms": "MIT licence.",
    "termsUrl": "https://github.com/Phishing-Database/Phishing.Database",
    "intervalMinutes": 720,
    "category": "phishing",
    "severity": null
  },
  {
    "name": "scamblocklist",
    "holds": "Domains of scam sites, from DurableNapkin",
    "url": "https://raw.githubusercontent.com/durablenapkin/scamblocklist/master/hosts.txt",
    "terms": "MIT licence.",
    "termsUrl": "https://github.com/durablenapkin/scamblocklist",
    "intervalMinutes": 1440,
    "category": "phishing",
    "severity": null
  },
  {
    "name": "botvrij",
    "holds": "A MISP feed of indicators from public reports",
    "url": "https://www.botvrij.eu/data/feed-osint/manifest.json",
    "terms": "Any use at your own risk, but not for resale.",
    "termsUrl": "https://www.botvrij.eu/",
    "intervalMinutes": 720,
    "category": null,
    "severity": null
  }
];
