"""Reads a trap report: the attacker, their payloads and downloads, and their traits."""

import msgspec

from vedette_intel.campaigns.correlation.facts import Trait
from vedette_intel.intake.submissions import read
from vedette_intel.intake.traps import markers, scripts
from vedette_intel.reference import behaviours
from vedette_runtime.errors import Invalid
from vedette_schema.indicators import Indicator
from vedette_schema.intel import Category, Interaction, TrapReport

MAX_PAYLOADS = 100
_MAX_URLS = 20
# Bounds on what is analysed, since the attacker decides how much there is.
_MAX_COMMAND = 4096
_MAX_SCRIPT = 32 * 1024


class Visit(msgspec.Struct, kw_only=True):
    attacker: Indicator
    category: Category
    intruded: bool  # they ran commands or left payloads
    payloads: list[Indicator]
    urls: list[Indicator]
    techniques: list[str]
    tags: list[str]
    traits: list[Trait]


def understand(report: TrapReport) -> Visit:
    attacker = read("ip", report.attacker_ip, "attackerIp")
    if attacker.is_range:
        raise Invalid("attackerIp: expected one address, not a range")
    hashes = [read("hash", text, f"payloads[{n}]") for n, text in enumerate(report.payloads)]
    payloads = list(dict.fromkeys(hashes))[:MAX_PAYLOADS]
    commands = _commands(report.interactions)
    urls = _downloads(report.interactions, commands)

    ran_commands = any("command" in each.action.lower() for each in report.interactions)
    guessed = report.credentials or any("login" in e.action.lower() for e in report.interactions)
    guessed = guessed or (ran_commands and report.honeypot_type == "ssh")
    intruded = ran_commands or bool(payloads)
    seen = [each for each in behaviours.seen_in(commands) if urls or each.tag != "downloader"]
    techniques = [behaviours.SHELL] * ran_commands + [each.technique for each in seen]
    if urls or any("upload" in each.action.lower() for each in report.interactions):
        techniques.append(behaviours.TRANSFER)

    traits = [Trait("key", key) for key in scripts.ssh_keys(commands)[:5]]
    if script := scripts.distinctive(commands):
        traits.append(Trait.of_text("script", script))
    traits += [Trait("url", url.value) for url in urls]
    traits += [Trait("payload", payload.value) for payload in payloads]
    # A stock word beside another trait would merge the campaigns of rival botnets.
    words = markers.made_up(commands, with_stock=not traits)
    traits += [Trait.of_text("marker", word) for word in words]
    return Visit(
        attacker=attacker,
        category="bruteforce" if guessed else "exploit" if intruded else "scanner",
        intruded=intruded,
        payloads=payloads,
        urls=urls,
        techniques=list(dict.fromkeys(techniques)),
        tags=[each.tag for each in seen],
        traits=traits,
    )


def _downloads(interactions: list[Interaction], commands: list[str]) -> list[Indicator]:
    def urls(targets: list[str]) -> list[Indicator]:
        candidates = list(dict.fromkeys(targets))[: 5 * _MAX_URLS]
        return list(filter(None, map(scripts.download, candidates)))

    # A trap also logs a download when the answer was only printed, as in a connection test.
    looked_at = urls(scripts.fetched(commands, kept=False))
    logged = [url for url in urls(_texts(interactions, "download", "url")) if url not in looked_at]
    return list(dict.fromkeys(logged + urls(scripts.fetched(commands, kept=True))))[:_MAX_URLS]


def _texts(interactions: list[Interaction], action: str, *keys: str) -> list[str]:
    return [
        text
        for each in interactions
        if action in each.action.lower()
        for key in keys
        if isinstance(text := each.data.get(key), str)
    ]


def _commands(interactions: list[Interaction]) -> list[str]:
    commands, room = [], _MAX_SCRIPT
    for text in _texts(interactions, "command", "command", "input", "cmd"):
        commands.append(text[:_MAX_COMMAND])
        if (room := room - len(commands[-1]) - 20) <= 0:
            break
    return commands
