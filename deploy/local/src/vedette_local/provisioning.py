"""The SQL that gives each service a role and a schema of its own. All of it can be run again.

It needs no superuser: an administrator with CREATEROLE and CREATEDB will do.
"""

from collections.abc import Mapping

from psycopg.sql import SQL, Composed, Identifier

from vedette_local.topology import SERVICES


def role_name(service: str) -> str:
    return f"vedette_{service}"


def role_statements(passwords: Mapping[str, str]) -> list[Composed]:
    """Run these in any database, since roles belong to the whole cluster."""
    statements = (
        "DO $$ BEGIN CREATE ROLE {role}; EXCEPTION WHEN duplicate_object THEN NULL; END $$",
        "ALTER ROLE {role} LOGIN PASSWORD {password}",
        "ALTER ROLE {role} SET search_path = {schema}",
        # Only a member can give the role a schema, or dump and restore it. PostgreSQL 15 does not
        # make the creator one, and later versions make it one that cannot act as the role.
        "GRANT {role} TO CURRENT_USER",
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
    """Outside a transaction, when the database is not there yet."""
    return SQL("CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'").format(
        Identifier(database)
    )


def schema_statements(database: str) -> list[Composed]:
    """For the owner of `database`, connected to it."""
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
