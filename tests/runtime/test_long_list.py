import json

from vedette_domain.long_list import LongList


def decoded(values):
    return json.loads(b"".join(values.json()))


def test_it_holds_what_a_list_would_across_its_pieces():
    plain = [f'"é{n % 7001}' for n in range(9000)]
    values = LongList(['first\n"é5'])
    values.extend(plain)
    assert decoded(values) == list(values) == ["first", '"é5', *plain]
    values.drop_repeats()
    assert decoded(values) == list(dict.fromkeys(["first", '"é5', *plain]))
    values.drop(lambda each: each != '"é7000')
    assert decoded(values) == ['"é7000']
    values.rewrite(lambda _: [])
    assert decoded(values) == []
