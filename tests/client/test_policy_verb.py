import json
from functools import partial

import pytest

from tests.client.tables import table
from tests.support.samples import fresh
from vedette_schema import starter_rules
from vedette_schema.account import NewKey, NewOrg, Org
from vedette_schema.fleet import Heartbeat, Registration

BASE = "name: Base\nrules:\n- type: block_ip\n  config:\n    trigger: brute_force\n"
WEB = "name: Web\ntags: [web]\nrules: []\n"


@pytest.fixture
def admin(vedette):
    """The key of a new organisation's admin."""
    org = vedette.connection("account").post("/api/orgs", NewOrg(fresh()), Org, repeat="never")
    return vedette.account.create_key(NewKey("admin", "admin", org_id=org.id)).key


@pytest.fixture
def policy(run, admin, tmp_path):
    def policy(*arguments, file=None, token=admin):
        if file is not None:
            (tmp_path / "p.yaml").write_text(file)
            arguments = (*arguments, "p.yaml")
        return run("policy", *arguments, VEDETTE_TOKEN=token)

    return policy


def own(client):
    return [each for each in client.policies.all() if each.org_id]


def test_the_starter_is_applied_once_and_shown_as_apply_reads_it(policy, admin, connect):
    assert policy("apply", file=policy("starter").stdout).stdout.startswith("Published")
    for shown in (policy("show"), policy("show", "--json")):
        assert policy("apply", file=shown.stdout).stdout.startswith("Nothing changed")
    (stored,) = own(connect(token=admin))
    assert stored.rules == starter_rules.RULES
    assert table(policy())[stored.version]["State"] == "in use"


def test_stating_a_default_changes_nothing_but_another_value_does(policy):
    policy("apply", file=BASE)
    assert "Nothing changed" in policy("apply", file=f"{BASE}    threshold: 5.0\n").stdout
    assert "Published" in policy("apply", file=f"{BASE}    threshold: 6\n").stdout
    assert "Published" in policy("apply", file=BASE).stdout


def test_a_tagged_policy_is_published_again_only_once_it_is_hidden_or_withdrawn(
    policy, admin, connect
):
    client = connect(token=admin)
    policy("apply", file=WEB)
    assert "WARNING: It also takes the place of" in policy("apply", file=BASE).stderr
    for file in (WEB, BASE, WEB):
        policy("apply", file=file)
    web, base, _ = own(client)
    assert "name: Web" in policy("show", "--tag", "web").stdout

    assert f"is {base.version}, Base" in policy("withdraw", web.version).stdout
    assert "Published" in policy("apply", file=WEB).stdout
    assert "Nothing changed" in policy("restore", web.version).stdout
    policy("withdraw", base.version)
    assert "Published" in policy("restore", base.version).stdout
    assert [each.name for each in own(client)] == ["Base", "Web", "Web", "Base", "Web"]


def test_an_operators_file_is_global_only_if_it_says_so(policy, stack, vedette):
    operator = partial(policy, token=stack.token)
    operator("apply", file=WEB)
    assert next(vedette.policies.all()).org_id == "default"
    everyone = f"global: true\n{WEB}"
    assert "Only an operator" in policy("apply", file=everyone).stderr
    assert "the file is for every" in operator("apply", "--org", "default", file=everyone).stderr
    operator("apply", file=everyone)
    published = next(vedette.policies.all())
    assert published.org_id is None
    for flags in ((), ("--json",)):
        shown = operator("show", published.version, *flags).stdout
        assert operator("apply", file=shown).stdout.startswith(
            f"Nothing changed: {published.version}"
        )
    vedette.policies.withdraw(published.id)


def test_fleets_errors_and_warnings_name_the_line(policy):
    refused = policy("apply", file=f"{BASE}    window: 10\n")
    assert refused.returncode == 1
    assert "p.yaml: line 6: rules[0].config.window: expected a duration" in refused.stderr
    warned = policy("apply", file=f"{BASE}    treshold: 9\n")
    assert "WARNING: line 6: rules[0].config.treshold is unknown" in warned.stderr


def test_a_rollout_names_the_host_that_failed(policy, admin, connect):
    client = connect(token=admin)
    assert "There is no policy" in policy("rollout").stderr
    agent = client.fleet.register(Registration("web-1", "linux", "1"))
    policy("apply", file=BASE)
    assert json.loads(policy("rollout", "--json").stdout)["state"] == "pending"
    version = client.fleet.policy(agent.id).policy_version
    client.fleet.heartbeat(agent.id, Heartbeat(policy_version=version, policy_error="No room"))
    failed = policy("rollout", version)
    assert (failed.returncode, table(failed)["web-1"]["Error"]) == (1, "No room")
