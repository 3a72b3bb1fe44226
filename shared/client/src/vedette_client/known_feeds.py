"""Well-known free feeds, which `vedette subscribe` takes by name."""

from vedette_schema.intel import Category
from vedette_schema.wire import Severity, Wire

_HOUR = 60
_DROP_TERMS = "Free of charge. Credit The Spamhaus Project, and fetch at most once an hour."
_DROP_POLICY = "https://www.spamhaus.org/blocklists/drop-fair-use-policy/"


class KnownFeed(Wire, kw_only=True):
    """`terms` is a summary. The publisher's own words, at `terms_url`, are what binds."""

    name: str
    holds: str
    url: str
    terms: str
    terms_url: str
    interval_minutes: int
    category: Category | None = None
    severity: Severity | None = None


_FEEDS = (
    KnownFeed(
        name="spamhaus-drop",
        holds="IPv4 ranges that criminals have hijacked or leased",
        url="https://www.spamhaus.org/drop/drop_v4.json",
        terms=_DROP_TERMS,
        terms_url=_DROP_POLICY,
        interval_minutes=12 * _HOUR,
        severity="high",
    ),
    KnownFeed(
        name="spamhaus-drop-v6",
        holds="IPv6 ranges that criminals have hijacked or leased",
        url="https://www.spamhaus.org/drop/drop_v6.json",
        terms=_DROP_TERMS,
        terms_url=_DROP_POLICY,
        interval_minutes=12 * _HOUR,
        severity="high",
    ),
    KnownFeed(
        name="firehol-level1",
        holds="Addresses and ranges from several cautious lists, and unrouted ranges",
        url="https://iplists.firehol.org/files/firehol_level1.netset",
        terms="No licence of its own. Each list in it keeps its terms.",
        terms_url="https://github.com/firehol/blocklist-ipsets",
        interval_minutes=6 * _HOUR,
    ),
    KnownFeed(
        name="ipsum",
        holds="Addresses that are on three or more public blocklists",
        url="https://raw.githubusercontent.com/stamparm/ipsum/master/levels/3.txt",
        terms="The Unlicense.",
        terms_url="https://github.com/stamparm/ipsum",
        interval_minutes=12 * _HOUR,
    ),
    KnownFeed(
        name="blocklist-de",
        holds="Addresses reported for attacks on servers in the last 48 hours",
        url="https://lists.blocklist.de/lists/all.txt",
        terms="Free, except for heavy downloading. No formal licence.",
        terms_url="https://www.blocklist.de/en/terms.html",
        interval_minutes=_HOUR,
        category="bruteforce",
    ),
    KnownFeed(
        name="cins-army",
        holds="Addresses that score badly on the CINS network's sensors",
        url="https://cinsscore.com/list/ci-badguys.txt",
        terms="Offered for any use. No formal licence.",
        terms_url="https://cinsscore.com/",
        interval_minutes=2 * _HOUR,
        category="scanner",
    ),
    KnownFeed(
        name="et-compromised",
        holds="Addresses of compromised hosts, from Emerging Threats",
        url="https://rules.emergingthreats.net/blockrules/compromised-ips.txt",
        terms="Free to download. No licence is stated for the list.",
        terms_url="https://rules.emergingthreats.net/",
        interval_minutes=12 * _HOUR,
    ),
    KnownFeed(
        name="binary-defense",
        holds="Addresses on Binary Defense's Artillery banlist",
        url="https://www.binarydefense.com/banlist.txt",
        terms="Not for resale, nor for a product or service that others pay for.",
        terms_url="https://www.binarydefense.com/banlist.txt",
        interval_minutes=12 * _HOUR,
    ),
    KnownFeed(
        name="urlhaus",
        holds="Recent URLs that spread malware, from abuse.ch",
        url="https://urlhaus.abuse.ch/downloads/csv_recent/",
        terms="Free for not-for-profit use. Commercial use may need a paid subscription.",
        terms_url="https://abuse.ch/terms-of-use/",
        interval_minutes=_HOUR,
        category="malware",
    ),
    KnownFeed(
        name="phishing-database",
        holds="Active phishing domains",
        url="https://raw.githubusercontent.com/Phishing-Database/Phishing.Database/master/"
        "phishing-domains-ACTIVE.txt",
        terms="MIT licence.",
        terms_url="https://github.com/Phishing-Database/Phishing.Database",
        interval_minutes=12 * _HOUR,
        category="phishing",
    ),
    KnownFeed(
        name="scamblocklist",
        holds="Domains of scam sites, from DurableNapkin",
        url="https://raw.githubusercontent.com/durablenapkin/scamblocklist/master/hosts.txt",
        terms="MIT licence.",
        terms_url="https://github.com/durablenapkin/scamblocklist",
        interval_minutes=24 * _HOUR,
        category="phishing",
    ),
    KnownFeed(
        name="botvrij",
        holds="A MISP feed of indicators from public reports",
        url="https://www.botvrij.eu/data/feed-osint/manifest.json",
        terms="Any use at your own risk, but not for resale.",
        terms_url="https://www.botvrij.eu/",
        interval_minutes=12 * _HOUR,
    ),
)
KNOWN_FEEDS = {feed.name: feed for feed in _FEEDS}
