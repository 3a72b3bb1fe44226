import shutil
from pathlib import Path

import pytest

from tests.support.stack import running_stack

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A running `vedette up`, shared by the tests of one module."""
    with running_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree, so that changes not yet committed are tested too."""
    copy = tmp_path / "a checkout"
    unwanted = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__", "node_modules")
    shutil.copytree(ROOT, copy, ignore=unwanted)
    return copy
