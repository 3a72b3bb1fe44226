"""Debian's Glewlwyd, a real OpenID Connect provider, with its own login page."""

import json
import secrets
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from joserfc.jwk import RSAKey

from tests.support.api import soon
from tests.support.backends import reserved_ports
from tests.support.proxy import program

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
SHARED = Path("/usr/share/glewlwyd")
SCOPES = ["openid", "email", "profile"]
SETTINGS = """
port = {port}
bind_address = "127.0.0.1"
external_url = "http://127.0.0.1:{port}"
login_url = "login.html"
api_prefix = "api"
log_mode = "file"
log_file = "{folder}/glewlwyd.log"
log_level = "WARNING"
cookie_secure = 0
admin_scope = "g_admin"
profile_scope = "g_profile"
user_module_path = "/usr/lib/glewlwyd/user"
client_module_path = "/usr/lib/glewlwyd/client"
user_auth_scheme_module_path = "/usr/lib/glewlwyd/scheme"
plugin_module_path = "/usr/lib/glewlwyd/plugin"
database = {{ type = "sqlite3"; path = "{folder}/glewlwyd.db"; }}
static_files_path = "{folder}/webapp/"
static_files_mime_types = (
    {{ extension = ".html"; mime_type = "text/html"; }},
    {{ extension = ".css"; mime_type = "text/css"; }},
    {{ extension = ".js"; mime_type = "application/javascript"; }},
    {{ extension = ".json"; mime_type = "application/json"; }}
)
"""


@dataclass
class Glewlwyd:
    url: str
    admin: httpx.Client

    password = "known to the provider alone"

    @property
    def issuer(self):
        return f"{self.url}/api/oidc"

    def add_client(self, client_id, redirect_uri):
        """A confidential client. Returns its secret."""
        secret = secrets.token_urlsafe()
        client = {
            "client_id": client_id,
            "name": client_id,
            "confidential": True,
            "client_secret": secret,
            "redirect_uri": [redirect_uri],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_basic"],
            "scope": [],
        }
        self.post("client/", client)
        return secret

    def add_user(self, email, *groups):
        """She signs in with her address and `password`."""
        user = {"username": email, "email": email, "password": self.password, "scope": SCOPES}
        self.post("user/", user | {"name": email.partition("@")[0], "groups": groups})

    def post(self, path, body):
        answer = self.admin.post(path, json=body)
        assert answer.is_success, f"{path}: {answer.status_code} {answer.text}"


@contextmanager
def running_glewlwyd(folder):
    glewlwyd = program("glewlwyd")
    _make_database(folder / "glewlwyd.db")
    _copy_pages(folder / "webapp")
    with reserved_ports() as port:
        url, settings = f"http://127.0.0.1:{port}", folder / "glewlwyd.conf"
        settings.write_text(SETTINGS.format(port=port, folder=folder))
        with (
            subprocess.Popen([glewlwyd, f"--config-file={settings}"]) as process,
            httpx.Client(base_url=f"{url}/api/", trust_env=False, timeout=60) as admin,
        ):
            try:
                soon(lambda: process.poll() is not None or _answers(admin))
                assert process.poll() is None, (folder / "glewlwyd.log").read_text()
                provider = Glewlwyd(url, admin)
                _set_up(provider)
                yield provider
            finally:
                process.terminate()


def _make_database(file):
    """The package's schema, in which users also have a list of groups."""
    groups = json.dumps({"multiple": True, "read": True, "write": True})
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(SCHEMA.read_text())
        database.execute(
            "UPDATE g_user_module_instance SET gumi_parameters ="
            " json_set(gumi_parameters, '$.\"data-format\".groups', json(?))",
            [groups],
        )


def _copy_pages(folder):
    """Glewlwyd follows no link out of its folder, and Debian links the libraries in."""
    shutil.copytree(SHARED / "webapp", folder, ignore=shutil.ignore_patterns("config.json"))
    shutil.copy(SHARED / "templates/config.json", folder)


def _answers(client):
    try:
        return client.get("../config").is_success
    except httpx.TransportError:
        return False


def _set_up(provider):
    # The schema comes with this administrator, and with the scope openid.
    provider.post("auth/", {"username": "admin", "password": "password"})
    for scope in SCOPES[1:]:
        provider.post("scope/", {"name": scope, "display_name": scope, "password_required": True})
    key = RSAKey.generate_key(2048)
    parameters = {
        "iss": provider.issuer,
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key.as_pem(private=True).decode(),
        "cert": key.as_pem(private=False).decode(),
        "jwks-show": True,
        "auth-type-code-enabled": True,
        "pkce-allowed": True,
        "pkce-required": True,
        "allowed-scope": SCOPES,
        "name-claim": "mandatory",
        "email-claim": "mandatory",
        "claims": [{"name": "groups", "user-property": "groups", "mandatory": True}],
    }
    provider.post("mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters})
