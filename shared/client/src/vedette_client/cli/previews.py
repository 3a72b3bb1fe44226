"""Prints a policy's preview, with the people that it would hurt first."""

import click

from vedette_client.cli.output import counted, print_table, say
from vedette_client.cli.times import local, span
from vedette_schema.previews import Change, Preview, PreviewedBlock, SignedIn
from vedette_schema.thresholds import PERMANENT

_SHOWN = 25
_CHANGES = {
    "added": "newly blocked",
    "removed": "no longer blocked",
    "longer": "blocked for longer",
    "shorter": "blocked for less",
}


def print_preview(preview: Preview) -> None:
    totals = preview.totals
    if preview.signed_in:
        addresses = counted(totals.signed_in, "address")
        alarm = f"WARNING: it would have blocked {addresses} from which somebody signed in."
        click.secho(alarm, fg="red", bold=True)
        headings: tuple[str, ...] = (
            "Address",
            "User",
            "Host",
            "Sign-ins",
            "Locked out",
            "Last sign-in",
        )
        print_table(headings, map(_signed_in_row, preview.signed_in))
        say("")
    since = f" since {local(preview.since)}" if preview.since else ""
    say(
        f"On {counted(totals.events, 'event')}{since}, it would have made "
        f"{counted(totals.blocks, 'block')} of {counted(totals.addresses, 'address')}."
        + (" Nobody has signed in from them." if totals.blocks and not preview.signed_in else "")
    )
    if preview.blocks:
        headings = ("Address", "On", "From", "For", "Cause")
        print_table(headings, map(_block_row, preview.blocks[:_SHOWN]))
        _note_more(totals.blocks, "earlier")
    say("")
    changed = [f"{count:,} {_CHANGES[kind]}" for kind, count in totals.changes.items() if count]
    say(f"Beside the present policy: {', '.join(changed) or 'no difference'}.")
    if preview.changes:
        headings = ("Address", "Would be", "In all", "At present")
        print_table(headings, map(_change_row, preview.changes[:_SHOWN]))
        _note_more(sum(totals.changes.values()), "more")


def _note_more(total: int, word: str) -> None:
    if total > _SHOWN:
        say(f"And {total - _SHOWN:,} {word}. --json lists up to 1,000.")


def _signed_in_row(each: SignedIn) -> tuple[str | int, ...]:
    return (
        each.address,
        each.user,
        each.hostname,
        each.sign_ins,
        each.locked_out,
        local(each.last_at),
    )


def _block_row(block: PreviewedBlock) -> tuple[str | None, ...]:
    where = block.hostname if block.scope == "host" else "all hosts"
    end = block.expires_at
    length = _length((end - block.created_at).total_seconds() if end else PERMANENT)
    cause = block.reason + " (simulated)" * block.simulated
    return block.value, where, local(block.created_at), length, cause


def _change_row(change: Change) -> tuple[str | None, ...]:
    lengths = map(_length, (change.seconds, change.present_seconds))
    return change.value, _CHANGES[change.difference], *lengths


def _length(seconds: float) -> str | None:
    return "ever" if seconds >= PERMANENT else span(seconds) if seconds else None
