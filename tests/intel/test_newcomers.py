"""Copying a like report's result gives what merging afresh would."""

import random

from tests.support.samples import fresh_ip
from vedette_intel.indicators.record import Record
from vedette_intel.reports.merging import Change
from vedette_intel.reports.newcomers import Newcomers
from vedette_intel.reports.report import Report, Reporter
from vedette_schema.indicators import Indicator, indicator_id
from vedette_schema.wire import Timestamp, encode

TIMES = [Timestamp.of(1_800_000_000), Timestamp.of(1_700_000_000)]
CHOICES = {
    "reporter": [Reporter(trust, "org", trust) for trust in ("trusted", "sensor", "community")],
    "source": ["one", "other"],
    "at": TIMES,
    "first_seen": [None, *TIMES],
    "weight": [0, 0.4, 9],
    "category": [None, "c2", "scanner"],
    "metadata": [{}, {"a": 1}, {"a": True}, {"campaign": "x"}],
    "replaces": [False, True],
}


def test_each_newcomer_is_as_if_merged_alone():
    dice, newcomers = random.Random(3), Newcomers(4096)
    said = {name: values[0] for name, values in CHOICES.items()}
    for number in range(2000):
        name = dice.choice(list(CHOICES))
        said[name] = dice.choice(CHOICES[name])
        others = [Indicator("ip", f"2001:db8:{number + 1:x}::/48"), Indicator("hash", "a" * 32)]
        indicator = dice.choice([Indicator("ip", fresh_ip())] * 4 + others)
        reports = [Report(indicator=indicator, **said)] * dice.choice([1, 1, 1, 2])
        alone = Change(None, Record.new(indicator, said["at"]))
        for report in reports:
            alone.absorb(report, 4096)
        merged = newcomers.merged(indicator_id(indicator.value), reports)
        assert encode(merged) == encode(alone)
        merged.after.protection = "as the ledger may"  # which must not reach the next
