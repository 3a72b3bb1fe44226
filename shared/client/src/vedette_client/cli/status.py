"""`vedette status`"""

from collections.abc import Iterator

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.lists import Row, json_option, print_json
from vedette_client.cli.output import counted, print_table, say
from vedette_client.cli.times import span
from vedette_client.overview import Overview, ServiceState, gather

_MOST_SHOWN = 40


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the services, the agents, and whatever is failing.

    The exit status is 1 if a service is down.
    """
    with connect() as vedette, vedette.without_retries() as impatient:
        overview = gather(impatient)
    if as_json:
        print_json(overview)
    else:
        _print(overview)
    if any(each.state == "down" for each in overview.services):
        raise SystemExit(1)


def _print(overview: Overview) -> None:
    print_table(("Service", "State", "Bus", "Note"), map(_row, overview.services))
    say("")
    if overview.agents and any(overview.agents.values()):
        say(f"Agents: {', '.join(f'{n:,} {state}' for state, n in overview.agents.items())}.")
    elif overview.agents is not None:
        say("No agent has enrolled. `vedette agents installer` adds a host.")
    if waiting := overview.pending_approvals:
        say(f"Waiting for a decision: {counted(waiting, 'approval')}. See `vedette approvals`.")
    for part, cause in overview.unchecked.items():
        say(f"The {part} were not checked: {cause}")
    if problems := overview.problems:
        say("")
        # Agents come first and may be thousands, which must not hide a failing channel.
        shown = sorted(problems, key=lambda each: each.kind.startswith("not "))[:_MOST_SHOWN]
        print_table(("Name", "Problem", "Cause"), ((p.name, p.kind, p.reason) for p in shown))
        if unshown := len(problems) - len(shown):
            say(f"And {unshown:,} more, which --json shows.")


def _row(service: ServiceState) -> Row:
    bus = service.readiness.bus if service.readiness else None
    return service.name, service.state, bus, service.error or "; ".join(_notes(service))


def _notes(service: ServiceState) -> Iterator[str]:
    if not (ready := service.readiness):
        return
    if ready.unpublished and ready.bus != "connected":
        yield f"waiting for the bus: {counted(ready.unpublished, 'event')}"
    for each in ready.followers:
        if not each.current:
            yield f"{span(each.behind_seconds)} behind {each.owner}"
        if each.parked:
            yield f"{counted(each.parked, 'event')} of {each.owner} parked"
