import json
import shutil

import pytest

from tests.support import sources
from tests.support.api import Api
from tests.support.stack import running_stack
from vedette_local.saved_secrets import Secrets

NEW_KEY = "5" * 64


@pytest.mark.slow
def test_keys_given_to_one_start_reach_later_starts_and_backups(tmp_path):
    def follow():
        with stack.client("intel") as intel:
            return sources.follow(Api(intel, stack.token), f"{source.url}?{len(made)}")

    def saved():
        return Secrets(**json.loads((stack.dir / "secrets.json").read_text()))

    made = []
    with running_stack(tmp_path) as stack, sources.serving("# empty") as source:
        first = saved().secret_key
        made.append(follow())
        stack.environment["VEDETTE_SECRET_KEY"] = NEW_KEY
        stack.restart()
        made.append(follow())
        stack.environment.clear()
        backup = (tmp_path / "backup.zip", "--dir", stack.dir)
        assert stack.vedette("backup", *backup).returncode == 0
        stack.stop()
        shutil.rmtree(stack.dir)
        assert stack.vedette("restore", *backup).returncode == 0

        stack.start()

        assert (saved().secret_key, saved().first_key) == (NEW_KEY, first)
        with stack.client("intel") as client:
            intel = Api(client, stack.token)
            for each in made:
                assert sources.refresh(intel, each)["error"] is None
