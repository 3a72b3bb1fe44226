"""The state of a whole deployment, gathered from whichever services answer."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, TypeVar

from vedette_client.client import SERVICES, Vedette
from vedette_client.errors import ApiError
from vedette_schema.health import Readiness
from vedette_schema.wire import Wire

T = TypeVar("T")
_MOST_EXPLAINED = 20


class ServiceState(Wire):
    """It is `unknown` if it has no address."""

    name: str
    state: Literal["up", "down", "unknown"]
    readiness: Readiness | None = None
    error: str | None = None


class Problem(Wire):
    """`name` is a hostname, a subscription's source or a channel's name."""

    kind: Literal["not watching", "not enforcing", "subscription failing", "channel failing"]
    id: str
    name: str
    reason: str | None


class Overview(Wire):
    """What could not be read is null, and `unchecked` has the cause."""

    services: list[ServiceState]
    agents: dict[str, int] | None = None
    pending_approvals: int | None = None
    problems: list[Problem] = []
    unchecked: dict[str, str] = {}


def gather(vedette: Vedette) -> Overview:
    """Raises `ApiError` only if no service has an address, or the credential is not accepted."""
    if not any(map(vedette.knows, SERVICES)):
        raise ApiError.not_configured("no address is known for any service")
    overview = Overview([_service(vedette, name) for name in SERVICES])
    up = {each.name for each in overview.services if each.state == "up"}

    def read(part: str, service: str, fetch: Callable[[], T]) -> T | None:
        try:
            if service in up:
                return fetch()
            overview.unchecked[part] = f"{service} does not answer"
        except ApiError as error:
            if error.status == 401:
                raise
            overview.unchecked[part] = error.message
        return None

    if agents := read("agents", "fleet", lambda: _agents(vedette)):
        overview.agents, overview.problems = agents
    overview.pending_approvals = read(
        "approvals", "fleet", lambda: len(list(vedette.fleet.approvals(status="pending")))
    )
    for each in read("subscriptions", "intel", lambda: vedette.subscriptions.all()) or []:
        if each.error and not each.paused:
            name = each.options.source or each.id
            overview.problems.append(Problem("subscription failing", each.id, name, each.error))
    for channel in read("channels", "fleet", lambda: vedette.channels.all()) or []:
        if channel.error:
            problem = Problem("channel failing", channel.id, channel.name, channel.error)
            overview.problems.append(problem)
    return overview


def _service(vedette: Vedette, name: str) -> ServiceState:
    if not vedette.knows(name):
        return ServiceState(name, "unknown", error="no address is known for it")
    try:
        return ServiceState(name, "up", vedette.readiness(name))
    except ApiError as error:
        return ServiceState(name, "down", error=error.message)


def _agents(vedette: Vedette) -> tuple[dict[str, int], list[Problem]]:
    agents = sorted(vedette.agents.all(), key=lambda agent: agent.hostname.lower())
    counts = {"online": 0, "stale": 0, "offline": 0} | Counter(each.status for each in agents)
    idle = [each for each in agents if False in (each.watching, each.enforcing)]
    problems = []
    for index, agent in enumerate(idle):
        detail = vedette.agents.get(agent.id) if index < _MOST_EXPLAINED else None
        if agent.watching is False:
            reason = detail.watch_error if detail else None
            problems.append(Problem("not watching", agent.id, agent.hostname, reason))
        if agent.enforcing is False:
            reason = detail.enforcement_error if detail else None
            problems.append(Problem("not enforcing", agent.id, agent.hostname, reason))
    return counts, problems
