import os
import re
import subprocess

import pytest

from vedette_client.install_line import one_line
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
    assert name in run("agents", "installers").stdout
    assert run("agents", "installer", "--revoke", name).returncode == 0
    assert name not in run("agents", "installers", "--json").stdout
    assert "No such installer" in run("agents", "installer", "--revoke", "other").stderr


@pytest.mark.parametrize(
    ("option", "cause"), [("--expires=91d", "at most 90d"), ("--url=http://a.test", "https://")]
)
def test_an_unsafe_installer_is_not_made(run, option, cause):
    done = run("agents", "installer", option)
    assert (done.returncode > 0, done.stdout, cause in done.stderr) == (True, "", True)


def without_sudo(line):
    return line.replace("sudo ", "")


def test_the_line_of_an_ended_token_fails_and_says_why(run):
    printed = run("agents", "installer", "--no-starter").stderr
    run("agents", "installer", "--revoke", re.search(r"Installer (\S+)", printed)[1])
    line = without_sudo(printed.strip().splitlines()[-1])
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
    assert (done.returncode, "error: 401" in done.stderr) == (1, True), done.stderr
    assert "the token has expired" in done.stderr


@pytest.mark.parametrize("control", ["", "ignoreboth"])
def test_the_line_takes_itself_and_nothing_else_out_of_bashs_history(tmp_path, control):
    line = without_sudo(one_line(f"file://{tmp_path}", "key_secret", None))
    subprocess.run(
        ["bash", "--norc", "-i"],
        input=f"echo before\n {line}\necho after\n".encode(),
        env={"PATH": os.environ["PATH"], "HOME": tmp_path, "HISTCONTROL": control},
        capture_output=True,
        start_new_session=True,
    )
    assert (tmp_path / ".bash_history").read_text() == "echo before\necho after\n"
