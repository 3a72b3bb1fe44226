"""Account's routes."""

from collections.abc import Iterator

from vedette_client.connection import Routes, segment
from vedette_schema.account import CreatedKey, Key, NewKey, Org, Profile, Session, SignIn, SignUp
from vedette_schema.wire import Message


class Account(Routes):
    """Signing in does not change this client's token. Give the new one to `with_token`."""

    def register(
        self, email: str, name: str, password: str, invitation: str | None = None
    ) -> Session:
        sign_up = SignUp(email=email, name=name, password=password, invitation=invitation)
        return self._api.post("/api/auth/register", sign_up, Session, repeat="never")

    def login(self, email: str, password: str) -> Session:
        sign_in = SignIn(email=email, password=password)
        return self._api.post("/api/auth/login", sign_in, Session, repeat="never")

    def logout(self) -> None:
        self._api.post("/api/auth/logout", None, Message, repeat="never")

    def me(self) -> Profile:
        return self._api.get("/api/auth/me", Profile)

    def org(self) -> Org:
        return self._api.get("/api/org", Org)

    def create_key(self, key: NewKey) -> CreatedKey:
        return self._api.post("/api/keys", key, CreatedKey, repeat="never")

    def list_keys(self, *, org_id: str | None = None) -> Iterator[Key]:
        return self._api.get_all("/api/keys", Key, {"org_id": org_id})

    def revoke_key(self, key_id: str) -> None:
        self._api.delete(f"/api/keys/{segment(key_id)}")
