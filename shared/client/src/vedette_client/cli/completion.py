"""`vedette completion`"""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands and options.

    \b
    bash, in ~/.bashrc:    eval "$(vedette completion bash)"
    zsh, in ~/.zshrc:      eval "$(vedette completion zsh)"
    fish, in config.fish:  vedette completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "vedette", "_VEDETTE_COMPLETE").source())
