"""`vedette allow`"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import click

from vedette_client import ApiError, Vedette
from vedette_client.blocks import Blocks
from vedette_client.cli.connect import connect
from vedette_client.cli.output import Failure, print_table, say, warn
from vedette_client.cli.times import from_now
from vedette_client.intel import Intel
from vedette_schema.blocks import Allowed, AllowedDetail, NewAllowance
from vedette_schema.indicators import InvalidIndicator, identify
from vedette_schema.intel import CreatedOverride, NewAllowlistEntry, Override

T = TypeVar("T")

_UNCHECKED = (
    "fleet: left out, because only intel can say whether the value is known only through "
    "TLP-marked evidence. To allow it on fleet now, which shows it to operators outside your "
    "organisation, add --disclose."
)


class _Outcome(NamedTuple):
    entry: CreatedOverride | AllowedDetail
    effect: str
    warnings: list[str]


@click.command()
@click.argument("value")
@click.option("--reason", help="Why it must not be blocked.  [required, unless --remove]")
@click.option("--for", "duration", help="How long, such as 30m, 24h or 7d.  [default: for ever]")
@click.option("--confirm", is_flag=True, help="Mean it, for a public suffix or a very wide range.")
@click.option("--disclose", is_flag=True, help="Mean it, though it may show a marked value.")
@click.option("--remove", is_flag=True, help="End your organisation's entries for exactly VALUE.")
def allow(
    value: str,
    reason: str | None,
    duration: str | None,
    confirm: bool,
    disclose: bool,
    remove: bool,
) -> None:
    """Keep an indicator off intel's lists and out of fleet's blocks.

    A range covers its addresses, and a domain its subdomains.
    """
    if remove:
        if reason is not None or duration is not None or confirm or disclose:
            raise click.UsageError("--remove takes no other option.")
        _remove(value)
        return
    if reason is None:
        raise click.UsageError("Missing option '--reason'.")
    expires_at = None if duration is None else from_now(duration, "--for")
    entry = NewAllowlistEntry(value, reason, expires_at, confirm, disclose)
    with connect() as vedette:
        outcomes, failures = _on_each(
            vedette,
            may_disclose=disclose,
            intel=lambda: _on_intel(vedette, entry),
            fleet=lambda: _on_fleet(vedette, entry),
        )
        _show(outcomes)
        _report(failures)


def _remove(text: str) -> None:
    try:
        value = identify(text).value
    except InvalidIndicator as error:
        raise click.BadParameter(str(error), param_hint="VALUE") from None
    with connect() as vedette:
        org_id = _own_org(vedette)
        ended, failures = _on_each(
            vedette,
            may_disclose=True,  # ending an entry shows nothing
            intel=lambda: _end(vedette.intel, value, org_id),
            fleet=lambda: _end(vedette.blocks, value, org_id),
        )
        if rows := [
            (service, entry.value, entry.org_id, entry.id, entry.reason)
            for service, entries in ended.items()
            for entry in entries
        ]:
            print_table(("Service", "Ended", "Organisation", "Id", "Reason"), rows)
        _report(failures)
    if not rows:
        raise Failure(f"Your organisation has no entry for exactly {value}.")


def _own_org(vedette: Vedette) -> str | None:
    """Narrows an operator's lists to its own entries. Keys that may not ask see only theirs."""
    with suppress(ApiError):
        return vedette.account.org().id
    return None


def _end(service: Intel | Blocks, value: str, org_id: str | None) -> list[Override | Allowed]:
    entries: list[Override | Allowed] = [
        each for each in service.allowlist(org_id=org_id) if each.value == value
    ]
    if len({each.org_id for each in entries}) > 1:
        cause = "several organisations have an entry, and account did not say which is yours"
        raise ApiError(409, "conflict", cause)
    for each in entries:
        service.disallow(each.id)
    return entries


def _on_each(
    vedette: Vedette, *, may_disclose: bool, **work: Callable[[], T]
) -> tuple[dict[str, T], list[ApiError]]:
    """Do each service's work, even if the other's fails. Returns the results and the failures."""
    if not any(map(vedette.knows, work)):
        raise ApiError.not_configured("no address is known for intel or fleet")
    outcomes, failures = {}, []
    for service, act in work.items():
        if not vedette.knows(service):
            warn(f"{service}: left out, because no address is known for it")
            continue
        try:
            outcomes[service] = act()
        except ApiError as error:
            text = re.sub(r'send "(confirm|disclose)": true', r"add --\1", str(error))
            failures.append(ApiError(error.status, error.code, f"{service}: {text}"))
            if error.code == "would_disclose":
                break  # an entry on fleet would show it to other organisations' operators
            if service == "intel" and _is_outage(error) and not may_disclose:
                if vedette.knows("fleet"):
                    warn(_UNCHECKED)
                break
    return outcomes, failures


def _is_outage(error: ApiError) -> bool:
    if error.status is None or error.code == "unexpected_answer":
        return True
    return error.status == 429 or error.status >= 500


def _report(failures: list[ApiError]) -> None:
    for failure in failures[:-1]:
        warn(f"Error: {failure}")
    if failures:
        raise failures[-1]  # so that the advice comes once, at the end


def _on_intel(vedette: Vedette, new: NewAllowlistEntry) -> _Outcome:
    entry = vedette.intel.allow(new)
    return _Outcome(entry, f"indicators affected: {entry.affected:,}", entry.warnings)


def _on_fleet(vedette: Vedette, new: NewAllowlistEntry) -> _Outcome:
    entry = vedette.blocks.allow(
        NewAllowance(new.value, new.reason, new.expires_at, confirm=new.confirm)
    )
    effect = f"agents confirmed so far: {entry.receipt.confirmed:,} of {entry.receipt.total:,}"
    return _Outcome(entry, effect, [])


def _show(outcomes: dict[str, _Outcome]) -> None:
    if rows := [
        (service, entry.value, entry.type, str(entry.expires_at or "never"), entry.id, effect)
        for service, (entry, effect, _) in outcomes.items()
    ]:
        print_table(("Service", "Value", "Type", "Ends", "Id", "Effect"), rows)
    for service, outcome in outcomes.items():
        for warning in outcome.warnings:
            say(f"{service}: {warning}")
