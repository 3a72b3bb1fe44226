"""The SQL that gives each service a role and a schema of its own. All of it can be run again."""

from collections.abc import Mapping

from psycopg.sql import SQL, Composed, Identifier

from vedette_local.topology import SERVICES


def role_name(service: str) -> str:
    return f"vedette_{service}"


def role_statements(passwords: Mapping[str, str]) -> list[Composed]:
    """For a superuser, in any database: roles belong to the whole cluster."""
    statements = (
        "DO $$ BEGIN CREATE ROLE {role}; EXCEPTION WHEN duplicate_object THEN NULL; END $$",
        "ALTER ROLE {role} LOGIN PASSWORD {password}",
        "ALTER ROLE {role} SET search_path = {schema}",
    )
    return [
        SQL(statement).format(
            role=Identifier(role_name(service)),
            password=passwords[service],
            schema=Identifier(service),
        )
        for service in SERVICES
        for statement in statements
    ]


def database_statement(database: str) -> Composed:
    """For a superuser, outside a transaction, when the database is not there yet."""
    return SQL("CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'").format(
        Identifier(database)
    )


def schema_statements(database: str) -> list[Composed]:
    """For a superuser, connected to `database`."""
    name = Identifier(database)
    statements = [
        SQL("REVOKE ALL ON DATABASE {} FROM PUBLIC").format(name),
        SQL("REVOKE ALL ON SCHEMA {} FROM PUBLIC").format(Identifier("public")),
    ]
    for service in SERVICES:
        role = Identifier(role_name(service))
        statements += [
            SQL("GRANT CONNECT, TEMPORARY ON DATABASE {} TO {}").format(name, role),
            SQL("CREATE SCHEMA IF NOT EXISTS {} AUTHORIZATION {}").format(
                Identifier(service), role
            ),
        ]
    return statements
