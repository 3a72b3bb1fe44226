"""Updates as fleet sends them."""

from vedette_schema.feeds import AgentConfig, AgentUpdate, Blocklists, FamilyUpdate, RuleFile


def update(version, *, full=False, ips=(), domains=(), hashes=(), gone=(), sigma=(), dropped=()):
    files = [RuleFile(name, name, f"title: {name}") for name in sigma]
    rules = {"sigma": FamilyUpdate(len(files), 0, len(dropped), files, list(dropped))}
    listed = Blocklists(list(ips), list(domains), list(hashes))
    removed = Blocklists([], list(gone), list(gone))
    return AgentUpdate(version, full, rules, listed, removed, AgentConfig(60, "info"))
