import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from tenacity import Retrying, retry_if_exception, stop_after_attempt

from vedette_client import ApiError, Vedette, retries


def refusal(status, **headers):
    response = httpx.Response(status, headers=headers, request=httpx.Request("GET", "/"))
    return httpx.HTTPStatusError(str(status), request=response.request, response=response)


def waits(failure, *, repeatable=True, attempts=2):
    """The waits between the attempts of a request that always fails so."""

    def fail():
        raise failure

    found = []
    retrying = Retrying(
        retry=retry_if_exception(lambda error: retries.may_resend(error, repeatable=repeatable)),
        wait=retries.wait_to_resend,
        stop=stop_after_attempt(attempts),
        sleep=found.append,
        reraise=True,
    )
    with pytest.raises(type(failure)):
        retrying(fail)
    return found


@pytest.mark.parametrize(
    ("failure", "if_repeatable", "otherwise"),
    [
        (httpx.ConnectError("refused"), True, True),
        (refusal(429), True, True),
        (httpx.ReadTimeout("no answer"), True, False),
        (refusal(500), True, False),
        (refusal(503), True, False),
        (refusal(400), False, False),
        (refusal(401), False, False),
        (KeyboardInterrupt(), False, False),
    ],
    ids=repr,
)
def test_a_request_that_may_have_had_an_effect_is_resent_only_if_repeatable(
    failure, if_repeatable, otherwise
):
    assert bool(waits(failure, repeatable=True)) == if_repeatable
    assert bool(waits(failure, repeatable=False)) == otherwise


def test_an_untrusted_certificate_is_not_tried_again():
    failure = httpx.ConnectError("certificate verify failed")
    failure.__cause__ = ssl.SSLCertVerificationError()

    assert waits(failure) == []


def delay_for(retry_after):
    return next(iter(waits(refusal(429, **{"Retry-After": retry_after}))), None)


def test_the_wait_is_at_least_what_the_server_asks():
    assert 40 <= delay_for("40") < 41


def test_a_wait_of_hours_is_left_to_the_caller():
    assert delay_for("36000") is None


@pytest.mark.parametrize("header", ["soon", "-5", "nan", ""])
def test_an_unreadable_retry_after_gives_the_usual_wait(header):
    assert 0 < delay_for(header) < 1


def test_waits_grow_up_to_a_ceiling_and_stay_random_there():
    found = waits(refusal(503), attempts=1100)

    assert found[0] < found[2] < found[4] < found[-1] <= 30
    assert len(set(found[-10:])) > 1


def test_closing_the_client_ends_a_wait_for_retry_after_and_prints_nothing(capsys):
    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(429)
            self.send_header("Retry-After", "120")
            self.send_header("Content-Length", "0")
            self.end_headers()

    class Closed(threading.Event):
        def wait(self, timeout=None):
            waiting.set()
            return super().wait(timeout)

    waiting = threading.Event()
    with HTTPServer(("127.0.0.1", 0), Busy) as server, ThreadPoolExecutor(1) as pool:
        with Vedette(intel_url=f"http://127.0.0.1:{server.server_port}") as vedette:
            vedette.connection("intel").closed = Closed()
            lookup = pool.submit(vedette.intel.lookup, "203.0.113.3")
            server.handle_request()
            assert waiting.wait(60)

        with pytest.raises(ApiError, match="the client is closed"):
            lookup.result(60)
    assert capsys.readouterr().out == ""
