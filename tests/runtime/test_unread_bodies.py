from tests.support.samples import threat


def test_only_an_answer_that_leaves_the_body_unread_ends_the_connection(world):
    body, stranger = {"threats": [threat()]}, world.intel.using("key_" + "a" * 43)
    answers = [
        stranger.send("POST", "/api/threats", body),
        stranger.send("GET", "/api/iocs"),
        world.intel.send("POST", "/api/threats", body),
        world.intel.send("POST", "/api/threats", {"threats": "none"}),
        world.intel.send("POST", "/api/import", b"203.0.113.5"),
    ]
    assert [(each.status_code, each.headers.get("connection")) for each in answers] == [
        (401, "close"),
        (401, None),
        (201, None),
        (400, None),
        (201, None),
    ]
