"""The policy's auto_respond and custom rules, and which of them an event meets."""

import logging
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple, get_args

import msgspec

from vedette_agent.responses.conditions import Conditions
from vedette_schema import thresholds
from vedette_schema.actions import ActionName
from vedette_schema.attacks import SIGN_IN
from vedette_schema.fleet import AgentEvent
from vedette_schema.policies import AutoRespondConfig, CustomConfig, Rule

ACTIONS: tuple[ActionName, ...] = get_args(ActionName)

log = logging.getLogger(__name__)


class Response(NamedTuple):
    """A rule that can be carried out. It has a `trigger` or a `condition`."""

    rule: Rule
    action: ActionName
    needs_approval: bool
    duration: int
    trigger: str | None
    min_confidence: float | None
    condition: str | None


class Rules:
    def __init__(
        self, source: Sequence[Rule], allowed: Collection[str], conditions: Conditions
    ) -> None:
        self.source = source
        self.usable: list[Response] = []
        self._conditions = conditions
        self._problems: list[str] = []
        for rule in source:
            try:
                self.usable.append(self._checked(_read(rule), allowed))
            except (ValueError, msgspec.ValidationError) as error:
                self._problems.append(f"{label(rule)}: {error}")
                log.warning("Not carrying out %s", self._problems[-1])
        # Of two rules for one action, the one that needs no approval leaves nothing to ask about.
        self.usable.sort(key=lambda each: (each.needs_approval, ACTIONS.index(each.action)))

    def problems(self) -> list[str]:
        return self._problems + [
            f"{label(each.rule)}: its condition took too much time or memory, and is set aside"
            for each in self.usable
            if each.condition in self._conditions.costly
        ]

    def met_by(self, event: AgentEvent) -> list[Response]:
        if event.type == SIGN_IN:
            return []
        return [each for each in self.usable if self._meets(each, event)]

    def _meets(self, response: Response, event: AgentEvent) -> bool:
        least, confidence = response.min_confidence, event.confidence
        if least is not None and (confidence is None or confidence < least):
            return False
        if response.condition:
            return self._conditions.holds(response.condition, event)
        return event.type == response.trigger

    def _checked(self, response: Response, allowed: Collection[str]) -> Response:
        if response.action not in allowed:
            raise ValueError(f"not allowed on this host, which lacks --allow {response.action}")
        if response.condition:
            self._conditions.check(response.condition)
        return response


def label(rule: Rule) -> str:
    """Such as `auto_respond kill_process on suspicious_process`."""
    config = rule.config
    cause = config.get("condition" if rule.type == "custom" else "trigger")
    words = [rule.type, config.get("action"), cause and f"on {cause}"]
    return " ".join(str(each)[:100] for each in words if each)


def _check_keys(settings: Collection[str]) -> None:
    """To act without a safeguard that its author meant, such as `require_approval`, is unsafe."""
    known = AutoRespondConfig.__struct_encode_fields__
    spellings = {each.lower(): each for each in known}
    for key in sorted(set(settings).difference(known, CustomConfig.__struct_encode_fields__)):
        if key in ("threshold", "window"):
            raise ValueError(f"one event is enough for it, so {key} belongs in a block_ip rule")
        for meant in get_close_matches(key[:80].lower(), spellings, n=1, cutoff=0.75):
            raise ValueError(f"{key[:80]} is unknown. Did you mean {spellings[meant]}?")


def _read(rule: Rule) -> Response:
    settings, condition = rule.config, None
    if rule.type == "custom":
        custom = msgspec.convert(rule.config, CustomConfig)
        if not (condition := custom.condition):
            raise ValueError("it has no condition")
        # A `requireApproval` written beside `params`, as auto_respond has it, must hold too.
        settings = settings | (custom.params or {}) | {"action": custom.action, "trigger": None}
    _check_keys(settings)
    config = msgspec.convert(settings, AutoRespondConfig, strict=False)
    if not config.action:
        raise ValueError("it has no action")
    if not (config.trigger or condition):
        raise ValueError("it has no trigger")
    if config.trigger == SIGN_IN:
        raise ValueError("a sign-in triggers nothing")
    return Response(
        rule,
        config.action,
        config.require_approval,
        thresholds.seconds(config.duration),
        config.trigger,
        config.min_confidence,
        condition,
    )
