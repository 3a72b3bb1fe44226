import re

import pytest

from vedette_schema.starter_rules import RULES


def test_the_starter_policy_is_published_once_unless_it_is_refused_or_withdrawn(run, vedette):
    refused = run("agents", "installer", "--no-starter")
    assert refused.stdout.startswith("#!")
    assert ("No policy applies" in refused.stderr, list(vedette.policies.all())) == (True, [])

    for _ in range(2):
        assert "| sudo sh" in run("agents", "installer").stderr
    [policy] = vedette.policies.all()
    assert (policy.org_id, len(policy.rules)) == ("default", len(RULES))

    vedette.policies.withdraw(policy.id)
    assert "No policy applies" in run("agents", "installer").stderr
    assert "Published" in run("agents", "installer", "--starter").stderr


def test_an_installer_is_revoked_by_the_id_that_was_printed(run):
    name = re.search(r"Installer (\S+)", run("agents", "installer", "--no-starter").stderr)[1]
    assert run("agents", "installer", "--revoke", name).returncode == 0
    assert "No such installer" in run("agents", "installer", "--revoke", "other").stderr


@pytest.mark.parametrize(
    ("option", "cause"), [("--expires=91d", "at most 90d"), ("--url=http://a.test", "https://")]
)
def test_an_unsafe_installer_is_not_made(run, option, cause):
    done = run("agents", "installer", option)
    assert (done.returncode > 0, done.stdout, cause in done.stderr) == (True, "", True)
