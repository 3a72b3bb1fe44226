"""Account's routes."""

from collections.abc import Iterator
from itertools import count

from vedette_client.connection import Connection, unwrap
from vedette_client.paths import segment
from vedette_schema.account import CreatedKey, Key, NewKey, Org, Profile, Session, SignIn, SignUp
from vedette_schema.wire import Message

PAGE_SIZE = 200


class Account:
    """The client keeps the token that it was given: a new session's token needs a new client."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def register(
        self, email: str, name: str, password: str, invitation: str | None = None
    ) -> Session:
        sign_up = SignUp(email=email, name=name, password=password, invitation=invitation)
        return self._connection.post("/api/auth/register", sign_up, Session, repeat="never")

    def login(self, email: str, password: str) -> Session:
        sign_in = SignIn(email=email, password=password)
        return self._connection.post("/api/auth/login", sign_in, Session, repeat="never")

    def logout(self) -> None:
        self._connection.post("/api/auth/logout", None, Message, repeat="never")

    def me(self) -> Profile:
        return self._connection.get("/api/auth/me", Profile)

    def org(self) -> Org:
        return self._connection.get("/api/org", Org)

    def create_key(self, key: NewKey) -> CreatedKey:
        return self._connection.post("/api/keys", key, CreatedKey, repeat="never")

    def list_keys(self) -> Iterator[Key]:
        for page in count(1):
            query = {"page": page, "limit": PAGE_SIZE}
            response = self._connection.send("GET", "/api/keys", repeat="harmless", query=query)
            keys = unwrap(response, list[Key])
            yield from keys
            if len(keys) < PAGE_SIZE:
                return

    def revoke_key(self, key_id: str) -> None:
        self._connection.send("DELETE", f"/api/keys/{segment(key_id)}", repeat="never")
