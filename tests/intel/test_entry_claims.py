"""Copying a like entry's claim gives what making it afresh would."""

import random

from tests.support.samples import fresh_ip
from vedette_domain.object_limits import ObjectLimit
from vedette_intel.intake.imports.entry import Entry, Marking, Version
from vedette_intel.intake.imports.entry_claims import Claims
from vedette_intel.model.report import Reporter
from vedette_intel.settings import IntelSettings
from vedette_schema.indicators import Indicator
from vedette_schema.intel import ImportOptions
from vedette_schema.wire import Timestamp, encode

NOW, EARLIER = Timestamp.of(1_800_000_000), Timestamp.of(1_790_000_000)
CHOICES = {
    "type": ["ip", "domain"],
    "port": [None, 22, 443],
    "category": [None, "c2"],
    "confidence": [None, 0.2],
    "dated": [None, EARLIER],
    "metadata": [None, {}, {"a": 1}, {"a": True}],
    "context": [False, True],
    "marking": [Marking(), Marking("red")],
    "version": [None, Version("indicator--1", EARLIER)],
}


def test_each_claim_is_as_if_made_alone():
    limit = ObjectLimit.of(IntelSettings(database_url="postgresql://"), trusted=True)
    given = ImportOptions(historic=True), Reporter("key", "org", "trusted"), "import", limit, NOW
    dice, claims = random.Random(3), Claims(*given)
    said = {name: values[0] for name, values in CHOICES.items()}
    for number in range(2000):
        name = dice.choice(list(CHOICES))
        said[name] = dice.choice(CHOICES[name])
        fields = dict(said)
        kind, port = fields.pop("type"), fields.pop("port")
        value = fresh_ip() if kind == "ip" else f"host-{number}.example.com"
        entry = Entry(Indicator(kind, value, port), **fields)
        assert encode(claims.of(entry)) == encode(Claims(*given).of(entry))
