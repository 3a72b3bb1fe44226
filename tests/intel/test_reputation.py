"""The worked values of the model, through the same merging as the write path."""

import csv
import random
from datetime import timedelta
from functools import reduce
from pathlib import Path

import pytest

from vedette_intel.model import reputation
from vedette_intel.model.change import Change
from vedette_intel.model.claim import Claim, united
from vedette_intel.model.derivation import derive
from vedette_intel.model.record import Record
from vedette_intel.model.report import Report, Reporter
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp

START = Timestamp.parse("2026-03-07T12:00:00Z")
CASES = list(
    csv.DictReader(
        Path(__file__).with_name("reputation.tsv").read_text().splitlines(), delimiter="\t"
    )
)


def said(trust="trusted", who=0, severity=None, confidence=None, source="manual", **fields):
    weight = reputation.report_weight(trust, severity, confidence, source)
    reporter = Reporter(f"{trust}-{who}", "default", trust)
    return {"reporter": reporter, "source": source, "weight": weight, "at": START} | fields


def sighting(who=0, days=0):
    weight, at = reputation.sighting_weight("trusted"), START + timedelta(days=days)
    return said(who=who, weight=weight, is_sighting=True, at=at)


SIGHTING = sighting()
SIEMS = [sighting(n % 10) for n in range(1000)]
NOISY_AGENT = [said("sensor", severity="critical")] * 1000
CROWD = [said("community", who, "critical") for who in range(1000)]
NIGHTLY = "one trusted import, all defaults, repeated every day"
HISTORIES = {
    "one trusted report, all defaults": [said()],
    "the same, then one sighting": [said(), SIGHTING],
    "the same report twice": [said(), said()],
    "one trusted report with source honeypot": [said(source="honeypot")],
    "one trusted report, high, confidence 0.9": [said(severity="high", confidence=0.9)],
    "one trusted report, low, confidence 0.5": [said(severity="low", confidence=0.5)],
    "one trusted report, confidence 0": [said(confidence=0)],
    "1,000 critical reports from one trusted key": [said(severity="critical")] * 1000,
    "one agent, one high event, confidence 0.9": [said("sensor", 0, "high", 0.9)],
    "one agent, 1,000 critical events": NOISY_AGENT,
    "two agents, one high event each, confidence 0.9": [
        said("sensor", who, "high", 0.9) for who in range(2)
    ],
    "one community report, all defaults": [said("community")],
    "one community key, 1,000 critical honeypot reports": [
        said("community", severity="critical", source="honeypot")
    ]
    * 1000,
    "1,000 community keys, one critical report each": CROWD,
    "one agent, 1,000 critical events, and 1,000 community keys": NOISY_AGENT + CROWD,
    "one sighting of an unknown value, trusted": [SIGHTING],
    "1,000 sightings from ten trusted keys": SIEMS,
    "one low report, and those sightings": [said(severity="low"), *SIEMS],
    "those sightings, and then one low report": [*SIEMS, said(severity="low")],
    "one trusted report, and ten sightings a day for 11 days": [
        said(),
        *(sighting(days=n / 10) for n in range(111)),
    ],
    "one trusted report, and ten sightings a day for 12 days": [
        said(),
        *(sighting(days=n / 10) for n in range(121)),
    ],
    NIGHTLY: [said(at=START + timedelta(days=day)) for day in range(31)],
}


def after(history, kind="ip", days=0):
    reports = [Report(indicator=Indicator(kind, "value"), **fields) for fields in history]
    change = Change(None, Record.new(reports[0].indicator, START))
    for report in reports:
        change.absorb(report, 1000)
    record, now = change.after, START + timedelta(days=days)
    if history is HISTORIES[NIGHTLY]:
        claims = [Claim.of(report, "import", report.at) for report in reports]
        claim = reduce(lambda held, new: united(held, new, kind, 1000), claims)
        record = derive(reports[0].indicator, None, {}, [claim], now, 1000)
    record.settle(now)
    return record, now


@pytest.mark.parametrize(
    "case", CASES, ids=lambda c: f"{c['reports']}, {c['type']}, {c['days_later']}"
)
def test_each_worked_value_holds(case):
    record, now = after(HISTORIES[case["reports"]], case["type"], int(case["days_later"]))
    expected = int(case["reputation"]), case["status"], case["listed"] == "yes"
    assert (record.reputation_at(now), record.status, record.listed) == expected


@pytest.mark.parametrize("seed", range(20))
def test_levels_agree_with_fading_each_weight_step_by_step(seed):
    dice, history, weights, day = random.Random(seed), [], {}, 0
    for _ in range(40):
        step = dice.expovariate(1)
        day += step
        trust = dice.choice(["trusted", "sensor", "sensor", "community"])
        fields = said(trust, dice.randrange(4), "low", dice.random() / 2)
        history.append(fields | {"at": START + timedelta(days=day)})
        weights = {who: held * 2 ** (-step / 14) for who, held in weights.items()}
        who = fields["reporter"]
        weights[who] = min(weights.get(who, 0) + fields["weight"], reputation.REPORTER_CAP[trust])
    strangers = sum(held for who, held in weights.items() if who.trust == "community")
    evidence = max(sum(weights.values()) - strangers, min(strangers, 1))
    record, now = after(history, days=day)
    assert record.reputation_at(now) == round(80 * 2**-evidence)


@pytest.mark.parametrize("sightings", [[], SIEMS])
def test_an_indicator_is_reviewed_at_the_moment_that_it_leaves_the_lists(sightings):
    record, _ = after([said(), *sightings])
    leaves = record.review_at
    assert abs(leaves - after([said()])[0].review_at) < timedelta(seconds=1)
    record.settle(leaves - timedelta(seconds=1))
    assert record.listed
    record.settle(leaves)
    assert not record.listed
    assert record.review_at == START + timedelta(days=42)
