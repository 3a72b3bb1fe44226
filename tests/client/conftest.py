from contextlib import ExitStack

import pytest

from tests.support.stack import running_stack
from vedette_client import Vedette


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Shared, so each test uses indicators and names of its own."""
    with running_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


@pytest.fixture
def connect(stack):
    """Makes clients of the stack, with the operator's key unless told otherwise."""
    defaults = {f"{name}_url": stack.url(name) for name in ("intel", "fleet", "account")}
    defaults["token"] = stack.token
    with ExitStack() as clients:
        yield lambda **options: clients.enter_context(Vedette(**defaults | options))


@pytest.fixture
def vedette(connect):
    return connect()
