"""`vedette demo`"""

import click

from vedette_client import Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.output import say
from vedette_local.demo import agents, attack, cleanup, history, organisation
from vedette_local.demo.timeouts import Stalled


@click.command()
@click.option("--undo", is_flag=True, help="Remove all that the demo made.")
def demo(undo: bool) -> None:
    """Make up a month of history, then play an attack, its block and the undoing.

    It needs an operator's key, and keeps its agents and policy in an organisation of their own.
    """
    try:
        with connect() as operator:
            if undo:
                for line in cleanup.undo(operator):
                    say(line)
            else:
                _play(operator)
    except Stalled as error:
        raise click.ClickException(str(error)) from error


def _play(operator: Vedette) -> None:
    with organisation.entered(operator) as vedette:
        say(f"All of this is made up, and belongs to the organisation {organisation.ID}.")
        say("Intel is shared, so every agent's lists get its documentation addresses too.")
        say("To remove it all: vedette demo --undo")
        fleet = agents.enrol(vedette)
        if history.is_present(vedette):
            say("The month of history is there from an earlier run.")
        else:
            say(f"A month of history: {history.create(vedette, fleet)}.")
        for line in attack.play(vedette, fleet):
            say(line)
