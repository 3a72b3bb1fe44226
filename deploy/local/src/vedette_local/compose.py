"""`make up` and `make down`: compose.yaml, from the checkout."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import click

from vedette_local import compose_files
from vedette_local.errors import LocalError
from vedette_local.files import write_private
from vedette_local.first_operator import EMAIL
from vedette_local.origins import origin
from vedette_local.saved_secrets import Secrets

FOLDER = Path(".compose")
PORTS = {"console": 443, "intel": 4000, "fleet": 8443, "account": 3000}


@click.group()
def main() -> None:
    """Vedette in containers."""


@main.command()
@click.option("--name", "names", multiple=True, help="Make a new certificate with this name.")
def up(names: tuple[str, ...]) -> None:
    """Make the secrets, start everything and create the first operator."""
    compose = _compose()
    try:
        secrets = compose_files.prepare(FOLDER, names)
    except LocalError as error:
        raise click.ClickException(str(error)) from error
    os.environ["VEDETTE_BIND"] = _remembered("bind", os.environ.get("VEDETTE_BIND"), "127.0.0.1")
    _run(*compose, "up", "--build", "--detach", "--wait")
    # Compose does not notice that a mounted file has changed.
    _run(*compose, "restart", "nats", "nginx")
    if secrets.token is None:
        secrets.token = _create_operator(compose, secrets.admin_password)
        compose_files.save(FOLDER, secrets)
    host = _remembered("name", names[0] if names else None, "localhost")
    _write_env(secrets, host)
    click.echo(
        f"Vedette is ready. The console is at {origin('https', host, 443)}\n"
        f"The operator is {EMAIL}; its password and key are in {FOLDER}/env.\n\n"
        f"  . {FOLDER}/env\n"
        '  curl --cacert "$VEDETTE_CA_FILE" "$VEDETTE_ACCOUNT_URL/api/auth/login" \\\n'
        r'    -d "{\"email\":\"$VEDETTE_ADMIN_EMAIL\",\"password\":\"$VEDETTE_ADMIN_PASSWORD\"}"'
    )


@main.command()
def down() -> None:
    """Stop everything, keeping the data and the secrets."""
    _run(*_compose(), "down")


def _remembered(name: str, given: str | None, default: str) -> str:
    """A plain `make up` after an upgrade must not shut out the machines that were let in."""
    file = FOLDER / name
    if given:
        write_private(file, given)
    return file.read_text() if file.exists() else default


def _compose() -> list[str]:
    if not _succeeds("docker", "info"):
        raise click.ClickException(
            "No container engine answers: `docker info` fails. "
            "Install or start Docker, or use `make run`, which needs none."
        )
    for command in (["docker", "compose"], ["docker-compose"]):
        if _succeeds(*command, "version"):
            return command
    raise click.ClickException("Docker Compose is missing. Install version 2 or later.")


def _succeeds(*command: str) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, capture_output=True).returncode == 0


def _run(*command: str) -> None:
    if subprocess.run(command).returncode:
        raise click.ClickException(f"`{shlex.join(command)}` failed.")


def _create_operator(compose: list[str], password: str) -> str:
    def account(*arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [*compose, "exec", "-T", "account", "vedette-account", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True)

    options = ("--operator", "--email", EMAIL, "--name", "Operator", "--password-stdin")
    user = account("users", "create", *options, stdin=password)
    # An interrupted first start may have got this far, with the same password.
    if user.returncode and "already" not in user.stderr:
        raise click.ClickException(f"Could not create the operator: {user.stderr}")
    key = account("keys", "create", "--name", "make up", "--role", "operator")
    if key.returncode:
        raise click.ClickException(f"Could not create the operator's key: {key.stderr}")
    return key.stdout.strip()


def _write_env(secrets: Secrets, host: str) -> None:
    values = {f"{name.upper()}_URL": origin("https", host, port) for name, port in PORTS.items()}
    values |= {
        "TOKEN": secrets.token or "",
        "ADMIN_EMAIL": EMAIL,
        "ADMIN_PASSWORD": secrets.admin_password,
        "CA_FILE": str(FOLDER.resolve() / "tls/ca.pem"),
    }
    lines = (f"export VEDETTE_{name}={shlex.quote(value)}\n" for name, value in values.items())
    write_private(FOLDER / "env", "".join(lines))


if __name__ == "__main__":
    main()
