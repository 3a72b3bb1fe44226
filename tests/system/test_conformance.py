"""The black-box suite of the specification's routes, through the shipped nginx, over TLS."""

import os
import subprocess
import sys

import pytest

from tests.support.proxy import BEHIND_NGINX, replicas_of, running_proxy
from tests.support.stack import running_stack

pytestmark = pytest.mark.slow


def test_the_conformance_suite_passes(tmp_path):
    if not (suite := os.environ.get("VEDETTE_TEST_CONFORMANCE")):
        pytest.skip("VEDETTE_TEST_CONFORMANCE does not name the folder of the conformance suite")
    quick_liveness = {"MANAGER_HEARTBEAT_TIMEOUT_MS": "1000"}
    with (
        running_stack(tmp_path, "--open", environment=quick_liveness | BEHIND_NGINX) as stack,
        running_proxy(tmp_path, replicas_of(stack)) as proxy,
    ):
        proxied = {f"VEDETTE_{name.upper()}_URL": url for name, url in proxy.urls.items()}
        proxied["VEDETTE_CA_FILE"] = str(proxy.authority)
        run = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-q"],
            cwd=suite,
            env=stack.env | proxied | quick_liveness,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
    print(run.stdout)
    assert run.returncode == 0
