from docs.generate import known_feeds


def test_the_console_offers_the_feeds_that_the_client_does():
    assert known_feeds.MODULE.read_text(encoding="utf-8") == known_feeds.module(), "run `make docs`"
