"""Warnings about the conditions of `custom` rules, which vedette-agent reads as CEL."""

import re
import time

from vedette_schema.policies import Rule

_LONGEST = 1000
_SECONDS_A_POLICY = 0.25
# Each macro can multiply the size of a type, so checking types costs exponentially in their number.
_MACRO = re.compile(r"\b(?:all|exists|exists_one|filter|map)\b")
_MOST_MACROS_CHECKED = 2
_FIELD = re.compile(r"(?<![\w.'\"/-])event\.(\w++)(?!\()")
_FIELDS = ("type", "severity", "confidence", "sigmaRuleId", "details")


def condition_warnings(rules: list[Rule]) -> list[str]:
    """They are never refusals, since another agent may have a language of its own."""
    found: list[str] = []
    deadline = time.thread_time() + _SECONDS_A_POLICY
    for index, rule in enumerate(rules):
        if rule.type != "custom" or not (condition := rule.config.get("condition")):
            continue
        field = f"rules[{index}].config.condition"
        if time.thread_time() > deadline:
            return [*found, f"{field} and later ones were not checked: it would take too long."]
        if len(condition) > _LONGEST:
            found.append(f"{field} was not checked: it has more than {_LONGEST} characters.")
        elif fault := _fault(condition):
            found.append(f"{field} is no CEL condition, so vedette-agent will not act: {fault}")
    return found


def _fault(condition: str) -> str | None:
    from cel_expr_python import cel  # few policies need this large library

    fields = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
    environment = cel.NewEnv(variables={"event": fields, "host": fields})
    syntax_only = len(_MACRO.findall(condition)) > _MOST_MACROS_CHECKED
    try:
        result = environment.compile(condition, disable_check=syntax_only).return_type()
    except RuntimeError as error:
        return str(error).splitlines()[0].rpartition("<input>:")[2][:200]
    if unknown := set(_FIELD.findall(condition)).difference(_FIELDS):
        return f"event has no {min(unknown)}, only {', '.join(_FIELDS)}."
    if syntax_only or result in (cel.Type.BOOL, cel.Type.DYN):
        return None
    return "its result is not true or false."
