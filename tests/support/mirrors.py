"""Clients that keep a copy, as the docs tell them to."""

KINDS = ("ip", "domain", "hash")


class FeedMirror:
    def __init__(self, limit):
        self.limit = limit
        self.cursor = None
        self.held = {}
        self.removals = 0

    def step(self, api):
        page = api.get("/api/feeds/iocs", cursor=self.cursor, limit=self.limit)
        assert len(page["iocs"]) + len(page["removed"]) <= self.limit
        self.held |= {each["value"]: each for each in page["iocs"]}
        self.removals += sum(bool(self.held.pop(each["value"], None)) for each in page["removed"])
        self.cursor = page["nextCursor"]
        return page["hasMore"]

    def sync(self, api):
        while self.step(api):
            pass
        return self.held


class UpdateMirror:
    def __init__(self):
        self.version = None
        self.held = set()
        self.rules = {}
        self.deltas = 0
        self.ends = {}
        self.spared = {"hosts": set(), "known": set()}

    def sync(self, api):
        update = api.get("/api/feeds/agent-update", currentVersion=self.version)
        if update["full"]:
            self.held, self.rules, self.ends = set(), {}, {}
            self.spared = {"hosts": set(), "known": set()}
        for kind, values in self.spared.items():
            values.difference_update(update["removedSpared"][kind])
            values.update(update["spared"][kind])
        for value in update["iocs"]["ipBlocklist"] + update["removedIocs"]["ipBlocklist"]:
            self.ends.pop(value, None)
        self.ends |= update["ends"]
        for kind in KINDS:
            self.deltas += len(update["removedIocs"][f"{kind}Blocklist"])
            self.held -= set(update["removedIocs"][f"{kind}Blocklist"])
            self.held |= set(update["iocs"][f"{kind}Blocklist"])
        for family, changes in update["rules"].items():
            self.rules |= {(family, file["id"]): file["content"] for file in changes["files"]}
            for rule_id in changes["removedIds"]:
                self.rules.pop((family, rule_id), None)
        self.version = update["version"]
        return update


def held(agent):
    """What a full update gives an agent."""
    mirror = UpdateMirror()
    mirror.sync(agent.api)
    return mirror.held


def blocklists(intel):
    return {entry for kind in KINDS for entry in intel.blocklist(kind)}
