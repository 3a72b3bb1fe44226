"""Rows of the benchmark's table, and whether each meets its target."""

from dataclasses import astuple, dataclass


class WrongAnswer(Exception):
    """A figure means nothing unless the answers were right, so this ends the scenario."""


class CannotRun(Exception):
    """Something that the benchmark needs is missing."""


@dataclass(frozen=True)
class Result:
    work: str
    ours: str
    reference: str
    measured: str
    target: str
    met: bool | None


def check(condition: object, problem: str) -> None:
    if not condition:
        raise WrongAnswer(problem)


def at_least(
    work: str, ours: float, reference: float, factor: float, *, unit: str, against: str
) -> Result:
    met = ours / reference >= factor
    return _compared(work, ours, reference, f"at least {factor:g}x", met, unit, against)


def at_most(
    work: str, ours: float, reference: float, factor: float, *, unit: str, against: str
) -> Result:
    met = ours / reference <= factor
    return _compared(work, ours, reference, f"at most {factor:g}x", met, unit, against)


def under(work: str, ours: float, limit: float, *, unit: str) -> Result:
    amount = _amount(ours, unit)
    return Result(work, amount, "", amount, f"under {limit:,g} {unit}", ours < limit)


def rate(work: str, per_second: float) -> Result:
    """A figure for sizing a deployment, which has no target."""
    amount = _amount(per_second, "/s")
    return Result(work, amount, "", amount, "", None)


def table(results: list[Result]) -> str:
    """Markdown, and then the count of targets met."""
    head = ["| Work | Vedette | Reference | Measured | Target | Met |", "| --- " * 6 + "|"]
    lines = [*head, *map(row, results)]
    met = [result.met for result in results if result.met is not None]
    return "\n".join([*lines, "", f"{sum(met)} of {len(met)} targets met"])


def row(result: Result) -> str:
    *cells, met = astuple(result)
    return f"| {' | '.join(cells)} | { {True: 'yes', False: '**no**', None: ''}[met] } |"


def figure(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _compared(work, ours, reference, target, met, unit, against):
    theirs = f"{against}: {_amount(reference, unit)}"
    return Result(work, _amount(ours, unit), theirs, f"{figure(ours / reference)}x", target, met)


def _amount(value, unit):
    return f"{figure(value)}{'' if unit.startswith('/') else ' '}{unit}"
