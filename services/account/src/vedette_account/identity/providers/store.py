"""SQL for single sign-on's providers. An organisation has one at most, under its own id."""

import msgspec
from psycopg.types.json import Json

from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.sso import SsoOptions
from vedette_schema.wire import decode


class Endpoints(msgspec.Struct):
    """What is needed of the provider's discovery document."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class Provider(msgspec.Struct):
    org_id: str
    options: SsoOptions
    endpoints: Endpoints
    sealed_secret: bytes | None

    @property
    def client(self) -> tuple[str, str]:
        """A subject means the same person only as long as these stay the same."""
        return self.options.issuer, self.options.client_id


class _Row(msgspec.Struct):
    options: msgspec.Raw
    endpoints: msgspec.Raw
    sealed_secret: bytes | None


async def of(db: Queries, org_id: str) -> Provider | None:
    sql = "SELECT options, endpoints, sealed_secret FROM sso_providers WHERE id = %(id)s"
    if (row := await db.one(_Row, sql, id=org_id)) is None:
        return None
    options, endpoints = decode(row.options, SsoOptions), decode(row.endpoints, Endpoints)
    return Provider(org_id, options, endpoints, row.sealed_secret)


async def save(tx: Transaction, provider: Provider) -> None:
    await delete(tx, provider.org_id)
    await tx.execute(
        "INSERT INTO sso_providers VALUES (%(id)s, %(options)s, %(endpoints)s, %(secret)s)",
        id=provider.org_id,
        options=Json(provider.options),
        endpoints=Json(provider.endpoints),
        secret=provider.sealed_secret,
    )


async def delete(tx: Transaction, org_id: str) -> None:
    await tx.execute("DELETE FROM sso_providers WHERE id = %(id)s", id=org_id)
