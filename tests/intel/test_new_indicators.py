"""Copying a like report's result gives what merging afresh would."""

import random
from types import SimpleNamespace

from tests.support.samples import fresh_ip
from vedette_domain.protected.builtin import Builtin
from vedette_intel.evidence.new_indicators import NewIndicators
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.model.change import Change
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_intel.model.report import Report, Reporter
from vedette_intel.reference.places import Places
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


def test_each_new_indicator_is_as_if_merged_alone():
    spared, pinned = "203.0.113.1", "203.0.113.2"
    allowlist, pins = ([SimpleNamespace(type="ip", value=v, reason="r")] for v in (spared, pinned))
    protection, now = Protection(Builtin([]), allowlist, pins), TIMES[0]
    places = Places(SimpleNamespace(country_database=None, asn_database=None))
    builder = RecordBuilder(places, 4096)
    dice, new_indicators = random.Random(3), NewIndicators(builder, protection, now)
    said = {name: values[0] for name, values in CHOICES.items()}
    for number in range(2000):
        name = dice.choice(list(CHOICES))
        said[name] = dice.choice(CHOICES[name])
        addresses = [fresh_ip()] * 4 + [spared, pinned, f"2001:db8:{number + 1:x}::/48"]
        indicators = [*(Indicator("ip", each) for each in addresses), Indicator("hash", "a" * 32)]
        indicator = dice.choice(indicators)
        reports = [Report(indicator=indicator, **said)] * dice.choice([1, 1, 1, 2])
        alone = Change(None, Record.new(indicator, said["at"]))
        for report in reports:
            alone.absorb(report, 4096)
        builder.finished(alone.after, protection, now)
        alone.place_sightings()
        merged = new_indicators.from_reports(indicator_id(indicator.value), reports)
        assert encode(merged) == encode(alone)
