import pytest

from tests.support.stack import running_stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A running `vedette up`, shared by the tests of one module."""
    with running_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack
