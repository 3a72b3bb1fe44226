"""Databases that are migrated once and then copied, which is several times quicker."""

import psycopg
from psycopg.sql import SQL, Identifier

from vedette_runtime.db.migrations import migrate

_TIME_COLUMNS = """SELECT table_schema, table_name, column_name
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = ANY (%s) AND table_type = 'BASE TABLE' AND udt_name = 'timestamptz'"""


class Template:
    def __init__(self, server, services):
        self._server = server
        self._name = "_".join(["template", *sorted(services)])
        urls = server.create_database(self._name)
        for service in services:
            migrate(urls[service], service)
        with psycopg.connect(server.admin_url(self._name)) as connection:
            self._renewals = SQL("; ").join(_renewals(connection, services))

    def copy(self, name):
        """Returns each service's URL for the copy."""
        create = SQL("CREATE DATABASE {} TEMPLATE {} STRATEGY file_copy")
        with psycopg.connect(self._server.admin_url(), autocommit=True) as connection:
            connection.execute(create.format(Identifier(name), Identifier(self._name)))
        with psycopg.connect(self._server.admin_url(name)) as connection:
            connection.execute(self._renewals)
        return self._server.create_database(name)  # the rights to a database are not copied


def _renewals(connection, services):
    """Migrations note when they ran. A copy must look new, however long the tests have run."""
    for schema, table, column in connection.execute(_TIME_COLUMNS, [list(services)]).fetchall():
        names = {"table": Identifier(schema, table), "column": Identifier(column)}
        recent = SQL("{column} BETWEEN now() - interval '1 hour' AND now()").format(**names)
        if connection.execute(SQL("SELECT FROM {table} WHERE ").format(**names) + recent).rowcount:
            update = "UPDATE {table} SET {column} = date_trunc('milliseconds', now()) WHERE "
            yield SQL(update + "{column} > 'epoch'").format(**names)
