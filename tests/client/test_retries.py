import ssl

import httpx
import pytest

from vedette_client.retries import MAX_DELAY, backoff, delay_after


@pytest.mark.parametrize(
    ("failure", "if_repeatable", "otherwise"),
    [
        (httpx.ConnectError("refused"), True, True),
        (httpx.Response(429), True, True),
        (httpx.ReadTimeout("no answer"), True, False),
        (httpx.Response(500), True, False),
        (httpx.Response(503), True, False),
        (httpx.Response(400), False, False),
        (httpx.Response(401), False, False),
    ],
    ids=repr,
)
def test_a_request_that_may_have_had_an_effect_is_resent_only_if_repeatable(
    failure, if_repeatable, otherwise
):
    assert (delay_after(failure, 1, repeatable=True) is not None) == if_repeatable
    assert (delay_after(failure, 1, repeatable=False) is not None) == otherwise


def test_an_untrusted_certificate_is_not_tried_again():
    failure = httpx.ConnectError("certificate verify failed")
    failure.__cause__ = ssl.SSLCertVerificationError()

    assert delay_after(failure, 1, repeatable=True) is None


def delay_for(retry_after):
    response = httpx.Response(429, headers={"Retry-After": retry_after})
    return delay_after(response, 1, repeatable=True)


def test_the_wait_is_at_least_what_the_server_asks():
    assert 40 <= delay_for("40") < 41


def test_a_wait_of_hours_is_left_to_the_caller():
    assert delay_for("36000") is None


@pytest.mark.parametrize("header", ["soon", "-5", "nan", ""])
def test_an_unreadable_retry_after_gives_the_usual_wait(header):
    assert 0 < delay_for(header) < 1


def test_waits_grow_up_to_a_ceiling():
    assert backoff(1) < backoff(3) < backoff(5) < backoff(100_000) <= MAX_DELAY
