import pytest

from vedette_schema import ip
from vedette_schema.ranges import RangeSet


@pytest.mark.parametrize(
    ("value", "overlaps"),
    [
        ("198.51.100.63", False),
        ("198.51.100.64", True),
        ("198.51.100.127", True),
        ("198.51.100.128/25", False),
        ("198.51.0.0/16", True),
        ("::c633:6440", False),
    ],
)
def test_one_shared_address_is_an_overlap(value, overlaps):
    assert RangeSet.of(["198.51.100.64/26"]).overlaps(value) is overlaps


def test_the_outermost_ranges_leave_out_nested_ones_and_keep_neighbours_apart():
    ranges = RangeSet.of(["192.0.2.128/25", "192.0.2.0/26", "192.0.2.0/25", "2001:db8::/32"])

    assert ranges.outermost() == ["192.0.2.0/25", "192.0.2.128/25", "2001:db8::/32"]


def test_private_addresses_are_told_from_the_other_special_ones():
    private = ["10.0.0.1", "100.64.0.1", "172.31.255.255", "fd00::1"]
    others = ["127.0.0.1", "172.32.0.0", "fe80::1", "fb00::1", "203.0.113.1"]

    assert [each for each in private + others if ip.is_private(each)] == private
