import psycopg
import pytest

from tests.support import backends
from tests.support.api import soon


@pytest.fixture(scope="module")
def cluster():
    with backends.postgres() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def urls(cluster):
    urls = cluster.create_database()
    execute(urls["account"], "CREATE TABLE users AS SELECT 'ada' AS name")
    return urls


def execute(url, statement):
    with psycopg.connect(url, connect_timeout=2) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_a_role_works_in_its_own_schema(urls):
    assert execute(urls["account"], "SELECT name FROM account.users") == [("ada",)]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT name FROM account.users",
        "CREATE TABLE account.extra ()",
        "CREATE TABLE public.extra ()",
        "CREATE SCHEMA extra",
        "SET ROLE vedette_account",
    ],
)
def test_a_role_has_no_rights_outside_its_schema(urls, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        execute(urls["intel"], statement)


def test_a_role_needs_its_own_password(urls):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        execute(urls["intel"].replace("vedette_intel", "vedette_account"), "SELECT 1")


def test_a_new_database_is_empty_and_utf8(cluster, urls):
    url = cluster.create_database()["account"]
    assert execute(url, "SELECT to_regclass('users')") == [(None,)]
    assert execute(url, "SHOW server_encoding") == [("UTF8",)]


def test_provisioning_again_keeps_the_data(cluster, urls):
    cluster.server.create_roles()
    assert cluster.server.create_database(urls["account"].rpartition("/")[2]) == urls
    assert execute(urls["account"], "SELECT name FROM users") == [("ada",)]


def test_a_restart_keeps_the_address_and_the_data(cluster, urls):
    cluster.stop()
    assert not cluster.server.answers()
    cluster.start()
    assert execute(urls["account"], "SELECT name FROM users") == [("ada",)]


def test_a_frozen_cluster_answers_only_once_thawed(cluster):
    cluster.freeze()
    try:
        assert not cluster.server.answers()
    finally:
        cluster.thaw()
    soon(cluster.server.answers)
