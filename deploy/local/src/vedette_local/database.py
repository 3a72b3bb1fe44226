"""Provisions a running PostgreSQL, whoever started it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

import psycopg
from psycopg.errors import ConnectionTimeout
from psycopg.sql import SQL, Composed, Identifier

from vedette_local import provisioning
from vedette_local.topology import SERVICES

SUPERUSER = "postgres"
DATABASE = "vedette"


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    passwords: Mapping[str, str]
    """By service, and the superuser's under SUPERUSER."""

    def admin_url(self, database: str = "postgres") -> str:
        return self._url(SUPERUSER, self.passwords[SUPERUSER], database)

    def answers(self) -> bool:
        try:
            psycopg.connect(self.admin_url(), connect_timeout=2).close()
        except psycopg.OperationalError as error:
            if "password authentication failed" in str(error):  # Waiting will not mend this.
                raise
            return False
        return True

    def symptom(self) -> str | None:
        """Only a timeout is a hang. A server that refuses is starting, recovering or full."""
        try:
            psycopg.connect(self.admin_url(), connect_timeout=3).close()
        except psycopg.Error as error:
            return "it does not answer" if isinstance(error, ConnectionTimeout) else None
        return None

    def create_roles(self) -> None:
        self._execute("postgres", provisioning.role_statements(self.passwords))

    def create_database(self, name: str) -> dict[str, str]:
        """Make whatever is missing of the database, and return each service's URL for it."""
        self.create_empty_database(name)
        self._execute(name, provisioning.schema_statements(name))
        return {
            service: self._url(provisioning.role_name(service), self.passwords[service], name)
            for service in SERVICES
        }

    def create_empty_database(self, name: str) -> None:
        with psycopg.connect(self.admin_url(), autocommit=True) as connection:
            known = connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
            if not known.fetchone():
                connection.execute(provisioning.database_statement(name))

    def drop_database(self, name: str) -> None:
        with psycopg.connect(self.admin_url(), autocommit=True) as connection:
            connection.execute(SQL("DROP DATABASE IF EXISTS {}").format(Identifier(name)))

    def rename_database(self, name: str, to: str) -> None:
        rename = SQL("ALTER DATABASE {} RENAME TO {}").format(Identifier(name), Identifier(to))
        self._execute("postgres", [rename])

    def _execute(self, database: str, statements: Iterable[Composed]) -> None:
        with psycopg.connect(self.admin_url(database)) as connection:
            for statement in statements:
                connection.execute(statement)

    def _url(self, role: str, password: str, database: str) -> str:
        return f"postgresql://{role}:{quote(password, safe='')}@{self.host}:{self.port}/{database}"
