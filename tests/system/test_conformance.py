"""The black-box suite of the specification's routes, against a real `vedette up`."""

import os
import subprocess
import sys

import pytest

from tests.support.stack import running_stack

pytestmark = pytest.mark.slow


def test_the_conformance_suite_passes(tmp_path):
    if not (suite := os.environ.get("VEDETTE_TEST_CONFORMANCE")):
        pytest.skip("VEDETTE_TEST_CONFORMANCE does not name the folder of the conformance suite")
    quick_liveness = {"MANAGER_HEARTBEAT_TIMEOUT_MS": "1000"}
    with running_stack(tmp_path, environment=quick_liveness) as stack:
        run = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-q"],
            cwd=suite,
            env=stack.env | quick_liveness,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
    print(run.stdout)
    assert run.returncode == 0
