"""Random histories of reports and files, and all that a reader can see of their result."""

import base64
import json
import re
from datetime import timedelta

from vedette_runtime.access import store, tokens
from vedette_schema.access import Organisation

VALUES = [
    *(f"203.0.113.{n}" for n in range(1, 5)),
    "203.0.113.0/29",
    "bad.example",
    "c2.bad.example",
    "http://bad.example/a",
    "a" * 63 + "b",
]
_TYPES = ["ip"] * 5 + ["domain", "domain", "url", "hash"]
_PATHS = {"ip": "ipv4-addr:value", "domain": "domain-name:value", "url": "url:value"}
_PAGES = [
    "/api/stats",
    "/api/campaigns/stats",
    "/api/query/timeseries",
    "/api/query/geo",
    "/api/query/trends",
    "/api/query/mitre-heatmap",
]
_IDS = re.compile(r"(camp|import|sig|kid)_[0-9a-f]+")
_MOMENTS = re.compile(r"\d{4}-\d\d-\d\dT[0-9:.]+Z")


def caller(world, role, org, tier="community", service="intel"):
    token, key = tokens.mint("key", org_id=org, role=role, name=role, now=world.clock.now())

    async def grant(tx):
        await store.save_organisations(
            tx, [Organisation(id=org, name=org, trusted=True, tier=tier)]
        )
        await store.save_credentials(tx, [key])

    world.transact(service, grant)
    return getattr(world, service).using(token)


def step(dice, now, tlp, name):
    """A request, as its path, body and query."""
    chosen = dice.sample(list(zip(_TYPES, VALUES, strict=True)), dice.randint(1, 4))
    said = {
        "source": dice.choice(["one", "two", name]),
        "category": dice.choice(["c2", "scanner", "phishing"]),
        "severity": dice.choice(["low", "medium", "critical"]),
    }
    marking, campaign = {"tlp": tlp} if tlp else {}, dice.choice(["Heron", f"Only {name}"])

    def ago():
        return str(now - timedelta(days=dice.choice([2, 2, 25, 900])))

    match dice.choice(["threats", "sighting", "table", "table", "stix", "stix"]):
        case "threats":
            metadata = {"campaign": campaign, name: 1}
            threats = [{"type": k, "value": v, "metadata": metadata} | said for k, v in chosen]
            return "/api/threats", {"threats": threats} | marking, {}
        case "sighting":
            sighting = {"value": chosen[0][1], "source": name, "tlp": tlp or "clear"}
            return "/api/sightings", sighting, {}
        case "table":
            rows = (
                f"{value},{ago()},{dice.choice(['online', 'online', 'offline'])},Bot {name}\n"
                for _, value in chosen
            )
            body = "indicator,last_seen,status,malware\n" + "".join(rows)
            return "/api/import", body, said | marking | {"name": name, "campaign": campaign}
    objects = [
        {
            "type": "indicator",
            "spec_version": "2.1",
            "id": f"indicator--00000000-0000-4000-8000-00000000000{VALUES.index(value) % 3}",
            "modified": ago(),
            "pattern_type": "stix",
            "pattern": f"[{_PATHS.get(kind, 'file:hashes.SHA256')} = '{value}']",
            "revoked": dice.random() < 0.3,
        }
        for kind, value in chosen
    ]
    body = json.dumps({"type": "bundle", "objects": objects})
    return "/api/import", body, said | marking | {"name": name}


def plain(answer):
    """Without what differs between two runs of one history: random ids and the clock."""
    return json.loads(_MOMENTS.sub(lambda m: m[0][:7], _IDS.sub(r"\1", json.dumps(answer))))


def _sorted(rows):
    return sorted(plain(rows), key=lambda row: json.dumps(row, sort_keys=True))


def standing(api):
    """What the evidence makes of each value, list, total and campaign."""
    seen = {path: plain(api.get(path)) for path in _PAGES}
    for value in VALUES:
        answer = api.lookup(value, explain="true")
        for each in answer["explanation"]["evidence"]:
            each["weight"] = round(each["weight"], 1)
        answer["explanation"] = _sorted(answer["explanation"]["evidence"])
        seen[value] = plain(answer)
        seen["sightings", value] = _sorted(api.get("/api/sightings", value=value))
    for kind in ("ip", "domain", "url", "hash"):
        seen[kind] = [sorted(api.blocklist(kind, maxReputation=most)) for most in (30, 70)]
    seen["iocs"] = _sorted(api.get("/api/iocs")), api.total("/api/iocs")
    campaigns = [api.get(f"/api/campaigns/{each['id']}") for each in api.get("/api/campaigns")]
    seen["campaigns"] = _sorted([each | {"timeline": None} for each in campaigns])
    seen["feed"] = _sorted(api.get("/api/feeds/iocs")["iocs"])
    seen["update"] = api.get("/api/feeds/agent-update")["iocs"]
    return seen


def opened(cursor):
    return json.loads(base64.urlsafe_b64decode(cursor + "=="))


def overseen(api):
    """What only an operator can read of other organisations."""
    entries = api.envelope("GET", "/api/audit-log", org_id="in", action="create", limit=200)
    imports = [api.get(f"/api/imports/{each['id']}") for each in api.get("/api/imports")]
    return {
        "audit": [(each["resource"], each["details"]) for each in entries["data"]],
        "total": entries["pagination"]["total"],
        "imports": plain([each | {"reporter": None} for each in imports]),
    }


def following(api):
    """What the feeds that remember the past serve."""
    pages, query = [], {"since": "2000-01-01T00:00:00Z"}
    while not pages or pages[-1]["hasMore"]:
        pages.append(api.get("/api/feeds/iocs", limit=3, **query))
        query = {"cursor": pages[-1]["nextCursor"]}
        *place, entry = opened(query["cursor"])
        pages[-1]["nextCursor"] = place, len(entry)  # a log entry's id is random
    taxii = api.send("GET", "/taxii2/vedette/collections/listed/objects/").json()
    bans = api.send("GET", "/v1/decisions/stream", startup="true").json()
    return {
        "pages": plain(pages),
        "taxii": _sorted(taxii.get("objects", [])),
        "bans": {name: sorted(b["value"] for b in some or []) for name, some in bans.items()},
    }
