"""A misspelt field is ignored, unless losing it would be unsafe."""

import json

import pytest

from tests.support.samples import fresh_ip, threat
from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.decoding.misspellings import has_unknown_names
from vedette_runtime.errors import Invalid
from vedette_schema.account import NewKey
from vedette_schema.blocks import NewAllowance, NewBlock
from vedette_schema.intel import NewSighting, ThreatBatch

THREAT = {"type": "ip", "value": "192.0.2.1", "source": "a"}
ENTRY = {"value": "192.0.2.1", "reason": "Ours"}
SIGHTING = {"value": "192.0.2.1", "source": "a"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    ("kind", "body", "wrong", "right"),
    [
        (ThreatBatch, {"threats": [THREAT], "TLP": "red"}, "TLP", "tlp"),
        (ThreatBatch, {"threats": [THREAT, THREAT | {"tpl": "red"}]}, "threats[1].tpl", "tlp"),
        (NewSighting, SIGHTING | {"typ": "false-positive"}, "typ", "type"),
        (NewAllowance, ENTRY | {"expires": "2099-01-01"}, "expires", "expiresAt"),
        (NewAllowance, ENTRY | {"expires_at": "2099-01-01"}, "expires_at", "expiresAt"),
        (NewAllowance, ENTRY | {"orgId": "other"}, "orgId", "org_id"),
        (NewBlock, ENTRY | {"duraton": 60}, "duraton", "duration"),
        (NewKey, {"name": "a", "role": "viewer", "tlp": "clear"}, "tlp", "maxTlp"),
    ],
)
def test_a_near_miss_is_refused_with_the_right_name(kind, body, wrong, right, encoding):
    with pytest.raises(Invalid) as refusal:
        decode_body(json.dumps(body).encode(encoding), kind)
    assert str(refusal.value) == f"{wrong}: is not a field of this request. Did you mean {right}?"


@pytest.mark.parametrize(
    "more", [{"tld": "com", "tls": True, "ttl": 5, "newer": {"TLP": 1}}, {"TLP": 1, "tlp": "red"}]
)
def test_other_names_are_ignored_and_so_is_a_near_miss_beside_the_right_name(more):
    batch = decode_body(json.dumps({"threats": [THREAT | more]}).encode(), ThreatBatch)
    assert batch.threats[0].tlp == more.get("tlp")


def test_the_names_of_a_clean_body_are_not_looked_at():
    assert not has_unknown_names(json.dumps({"threats": [THREAT]}).encode(), ThreatBatch)


def test_a_misspelt_marking_publishes_nothing(world):
    value = fresh_ip()
    world.intel.refused(400, "POST", "/api/threats", {"TLP": "red", "threats": [threat(value)]})
    assert not world.intel.lookup(value)["listed"]
