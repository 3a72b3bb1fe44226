"""Policies on fleet."""

from collections.abc import Iterator

from vedette_client.connection import Routes, segment, unwrap
from vedette_schema.policies import NewPolicy, Policy, PublishedPolicy, Rollout, RolloutState
from vedette_schema.previews import Preview
from vedette_schema.wire import Timestamp


class Policies(Routes):
    def all(self, *, org_id: str | None = None) -> Iterator[Policy]:
        """The organisation's and the global ones, newest first."""
        return self._api.get_all("/api/policy", Policy, {"org_id": org_id})

    def get(self, policy_id: str) -> Policy:
        return self._api.get(_path(policy_id), Policy)

    def publish(self, policy: NewPolicy) -> PublishedPolicy:
        """Always makes a new version. An operator's policy with no `org_id` is global."""
        return self._api.post("/api/policy", policy, PublishedPolicy, repeat="keyed")

    def preview(self, policy: NewPolicy, *, since: Timestamp | None = None) -> Preview:
        """What it would have done with the stored events. It changes nothing."""
        path, query = "/api/policy/preview", {"since": str(since) if since else None}
        answer = self._api.send(
            "POST", path, repeat="harmless", query=query, body=policy, patient=True
        )
        return unwrap(answer, Preview)

    def rollout(
        self, policy_id: str, *, state: RolloutState | None = None, org_id: str | None = None
    ) -> Rollout:
        """With the agents of every page."""
        path = f"{_path(policy_id)}/rollout"
        query = {"state": state, "org_id": org_id, "limit": "100"}
        rollout = self._api.get(path, Rollout, query)
        for page in range(2, rollout.pagination.pages + 1):
            rollout.agents += self._api.get(path, Rollout, {**query, "page": page}).agents
        return rollout

    def withdraw(self, policy_id: str) -> Policy:
        return self._api.post(f"{_path(policy_id)}/withdraw", None, Policy, repeat="harmless")

    def restore(self, policy_id: str) -> PublishedPolicy:
        return self._api.post(f"{_path(policy_id)}/restore", None, PublishedPolicy, repeat="keyed")


def _path(policy_id: str) -> str:
    return f"/api/policy/{segment(policy_id)}"
