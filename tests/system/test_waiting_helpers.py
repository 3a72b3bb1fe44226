"""A wait that cannot fail would make every test that uses it worthless."""

import pytest

from tests.support.api import soon, soon_passes


@pytest.mark.parametrize("result", [False, None, [], {}, "", 0])
def test_a_condition_that_gives_nothing_is_not_met(result):
    with pytest.raises(AssertionError, match="never held"):
        soon(lambda: result, seconds=0)


@pytest.mark.parametrize("result", [(each for each in [False]), map(bool, [0]), [].copy])
def test_a_condition_that_was_not_evaluated_is_refused(result):
    with pytest.raises(TypeError):
        soon(lambda: result)


@pytest.mark.parametrize("result", [False, True, []])
def test_a_block_of_assertions_may_not_return_a_result(result):
    with pytest.raises(TypeError):
        soon_passes(lambda: result)


def test_both_try_again():
    results = iter([None, [], "met", False, True])
    assert soon(lambda: next(results)) == "met"

    def check():
        assert next(results)

    soon_passes(check)
    assert list(results) == []
