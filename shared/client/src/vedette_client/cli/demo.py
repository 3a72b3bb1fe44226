"""`vedette demo`"""

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.output import say
from vedette_client.demo import agents, attack, history, organisation
from vedette_client.demo.waiting import Stalled


@click.command()
def demo() -> None:
    """Make up a month of history, then play an attack, its block and the undoing.

    It needs an operator's key, and keeps its agents and policy in an organisation of their own.
    """
    try:
        with connect() as operator, organisation.entered(operator) as (vedette, key_id):
            say(f"All of this is made up, and belongs to the organisation {organisation.ID}.")
            say("Intel is shared, so every agent's lists get its documentation addresses too.")
            fleet = agents.enrol(vedette)
            if history.is_present(vedette):
                say("The month of history is there from an earlier run.")
            else:
                say(f"A month of history: {history.create(vedette, fleet)}.")
                say(f"To take it off the lists: vedette retract --reporter {key_id} --reason demo")
            for line in attack.play(vedette, fleet):
                say(line)
    except Stalled as error:
        raise click.ClickException(str(error)) from error
