"""The demo's own organisation, which keeps its policy and blocks away from real agents."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vedette_client import ApiError, Vedette
from vedette_local.demo.timeouts import wait_for
from vedette_schema.account import NewKey, NewOrg, Org
from vedette_schema.wire import Timestamp

ID = "vedette-demo"
KEY_NAME = "demo"
# The key lapses even if the demo is killed before it can revoke it.
KEY_SECONDS = 600


@contextmanager
def entered(operator: Vedette) -> Iterator[Vedette]:
    """A client that acts as the organisation's admin."""
    _create(operator)
    ends = Timestamp.of(time.time() + KEY_SECONDS)
    key = operator.account.create_key(NewKey(KEY_NAME, "admin", expires_at=ends, org_id=ID))
    try:
        with operator.with_token(key.key) as vedette:
            wait_for("intel to learn the key", lambda: _accepts(vedette.intel.list_rules))
            wait_for("fleet to learn the key", lambda: _accepts(vedette.blocks.all))
            yield vedette
    finally:
        operator.account.revoke_key(key.id)


def _create(operator: Vedette) -> None:
    # Only trusted reports shape campaigns. Unshared events keep the staged attacker out of intel.
    org = NewOrg(id=ID, name="Demo (made-up data)", trusted=True, share_intel=False)
    try:
        operator.connection("account").post("/api/orgs", org, Org, repeat="never")
    except ApiError as error:
        if error.status != 409:
            raise


def _accepts(request: Callable[[], object]) -> bool:
    try:
        request()
    except ApiError as error:
        if error.status != 401:
            raise
        return False
    return True
