"""What SIGTERM does before a replica stops."""

from tests.support.api import soon
from tests.support.serving import serving


def test_readiness_fails_first_while_other_requests_are_still_answered(world, tmp_path):
    with serving(world, "account", tmp_path, drain_seconds=3600) as server:
        server.master.terminate()
        soon(lambda: server.api.status("GET", "/ready") == 503)
        assert server.api.post("/api/keys", {"name": "late", "role": "feed"})["key"]
        assert server.api.get("/health")["service"] == "account"
