import httpx

from vedette_client import sse
from vedette_client.sse import StreamEvent

STREAM = (
    'event: connected\ndata: {"message":"hello"}\n\n'
    ": keepalive\n\n"
    'id: 7\r\nevent: agent_online\r\ndata: {"hostname":\r\ndata: "bü\u2028ro"}\r\n\r\n'
).encode()


def events(chunks):
    headers = {"Content-Type": "text/event-stream"}
    return sse.events(httpx.Response(200, headers=headers, content=iter(chunks)))


def test_events_are_the_same_wherever_the_bytes_are_cut():
    for cut in range(len(STREAM)):
        assert list(events([STREAM[:cut], STREAM[cut:]])) == [
            StreamEvent("connected", '{"message":"hello"}'),
            StreamEvent("agent_online", '{"hostname":\n"bü\u2028ro"}', id="7"),
        ]


def test_an_event_that_was_cut_short_is_dropped():
    assert [event.name for event in events([STREAM[:-2]])] == ["connected"]


def test_an_id_is_not_passed_on_to_later_events_or_keepalives():
    later = b": keepalive\n\nevent: resync\ndata: {}\n\n"

    assert list(events([STREAM, later]))[2:] == [StreamEvent("resync", "{}", id=None)]
