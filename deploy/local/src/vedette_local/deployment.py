"""Starts everything in order, and stops it in reverse."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import httpx

from vedette_local import certificates, first_operator, programs
from vedette_local.bus import Bus
from vedette_local.child import Child, stop_leftovers, stop_together
from vedette_local.cluster import Cluster, major_version
from vedette_local.database import DATABASE, Server
from vedette_local.folder import Folder
from vedette_local.listener import Listener
from vedette_local.origins import origin, origins
from vedette_local.ports import require_free
from vedette_local.saved_secrets import Secrets, secrets_for
from vedette_local.service_settings import (
    defaults_for,
    is_set,
    layer,
    usable_cores,
    value_of,
    workers_for,
)
from vedette_local.services import Console, Service
from vedette_local.topology import LOOPBACK, SERVICES
from vedette_local.watchdogs import Watchdog


class Deployment:
    """All of Vedette in one folder, which the caller has claimed."""

    def __init__(
        self,
        folder: Folder,
        listener: Listener,
        ports: Mapping[str, int],
        *,
        tls: bool,
        open_doors: bool,
    ) -> None:
        self._folder = folder
        self._listener = listener
        self._ports = ports
        self._open_doors = open_doors
        brings_certificate = is_set("VEDETTE_TLS_CERT", os.environ)
        self._scheme = "https" if tls or brings_certificate else "http"
        self._certificate = None
        if tls and not brings_certificate:
            self._certificate = certificates.issue(folder.tls, listener.certificate_names())
        self._console = Console(
            self._url("console"),
            folder.logs,
            host=str(listener.address),
            port=ports["console"],
            services={name: ports[name] for name in SERVICES},
            tls=self._tls_files(),
            trust=self._certificate and certificates.trust(self._certificate),
        )
        self.watchdogs: list[Watchdog] = []
        self._engines: list[Child] = []
        self._services: dict[str, Service] = {}

    @property
    def _servers(self) -> list[Child]:
        return [*(service.child for service in self._services.values()), self._console.child]

    def start(self, *, force_fetch: bool, say: Callable[[str], None]) -> dict[str, str]:
        """Return once all is ready, with the variables that went into the folder's `env`."""
        stop_leftovers(self._folder.logs)
        require_free(self._ports, str(self._listener.address))
        secrets = secrets_for(self._folder)
        wanted = [programs.postgres_for(major_version(self._folder.postgres)), programs.NATS]
        postgres, nats_server = programs.locate(
            wanted, self._folder.logs, force_fetch=force_fetch, say=say
        )

        server = Server(LOOPBACK, self._ports["postgres"], secrets.postgres)
        cluster = Cluster(postgres, self._folder.postgres, self._folder.logs, server)
        bus = Bus(
            nats_server, self._folder.nats, self._folder.logs, self._ports["nats"], secrets.nats
        )
        self._engines = [cluster.child, bus.child]
        cluster.start()
        bus.start()
        server.create_roles()
        database_urls = server.create_database(DATABASE)

        given_key = value_of("VEDETTE_SECRET_KEY", os.environ)
        earlier = value_of("VEDETTE_OLD_SECRET_KEYS", os.environ)
        if given := f"{given_key},{earlier}".replace(",", " ").split():
            secrets.remember(given)
            secrets.save(self._folder)
        for name in SERVICES:
            self._services[name] = self._service(name, database_urls[name], bus.urls[name], secrets)
            self._services[name].child.start()
        variables = self._variables(self._admit_operator(secrets, say), secrets.admin_password)
        # Saved only once the services have accepted it, or a bad key would break later starts.
        if given_key.strip():
            secrets.secret_key = given_key.strip()
            secrets.save(self._folder)
        self._console.child.start()
        self._console.wait_until_ready()
        self.watchdogs = [
            Watchdog(cluster.child, server.symptom),
            # Being busy does not excuse NATS: a stalled one uses CPU to refuse its clients.
            Watchdog(bus.child, lambda: bus.symptom() or self._stall(), spare_busy=False),
            *(Watchdog(each.child, each.symptom) for each in self._services.values()),
            Watchdog(self._console.child, self._console.symptom),
        ]
        self._folder.write_env(variables)
        return variables

    def stop(self) -> None:
        self._folder.remove_env()
        stop_together(self._servers)
        stop_together(self._engines)

    def _stall(self) -> str | None:
        stalled = any(service.finds_bus_stalled() for service in self._services.values())
        return "it stores or delivers nothing" if stalled else None

    def _url(self, name: str) -> str:
        return f"{self._scheme}://{self._listener.url_host}:{self._ports[name]}"

    def _tls_files(self) -> list[str] | None:
        if self._certificate:
            return [str(self._certificate.file), str(self._certificate.key_file)]
        if self._scheme == "https":
            return [value_of(f"VEDETTE_TLS_{part}", os.environ) for part in ("CERT", "KEY")]
        return None

    def _console_origins(self) -> list[str]:
        """The origins that CORS allows. The first is also used for links in mail."""
        names = [self._listener.public_name, LOOPBACK, "localhost"]
        if files := self._tls_files():
            # A browser accepts only the names in the certificate.
            certified = certificates.names_in(Path(files[0]))
            names = sorted(certified, key=lambda name: name != self._listener.public_name)
        port = self._ports["console"]
        found = origins(self._scheme, dict.fromkeys(names), port)
        return found or [origin(self._scheme, self._listener.public_name, port)]

    def _service(self, name: str, database_url: str, nats_url: str, secrets: Secrets) -> Service:
        defaults = defaults_for(
            name,
            open_doors=self._open_doors,
            secret_key=secrets.secret_key,
            first_key=secrets.first_key,
            mail=self._folder.mail,
            certificate=self._certificate,
        )
        defaults["VEDETTE_WORKERS"] = str(workers_for(name, usable_cores()))
        console = self._console_origins()
        defaults["VEDETTE_PORTAL_URL"] = console[0]
        others = value_of("VEDETTE_CORS_ORIGINS", os.environ)
        wiring = {
            "VEDETTE_CORS_ORIGINS": ",".join(filter(None, [*console, others])),
            "VEDETTE_DATABASE_URL": database_url,
            "VEDETTE_NATS_URL": nats_url,
            "VEDETTE_OLD_SECRET_KEYS": ",".join(secrets.known_keys),
            "VEDETTE_HOST": str(self._listener.address),
            "VEDETTE_PORT": str(self._ports[name]),
        }
        return Service(
            name, self._url(name), layer(defaults, os.environ, wiring), self._folder.logs
        )

    def _admit_operator(self, secrets: Secrets, say: Callable[[str], None]) -> str:
        """Return an operator key once it works on all three services."""
        account = self._services["account"]
        if secrets.token is None:
            first_operator.create_user(account, secrets.admin_password)
        token = secrets.token or self._new_key(secrets)
        # These are our own children, and a user's own certificate need not name this address.
        with httpx.Client(verify=False, trust_env=False, timeout=5) as http:
            for service in self._services.values():
                service.wait_until_ready(http)
            if account.refuses(token, http):
                say("The saved operator key no longer works. Making another.")
                token = self._new_key(secrets)
            for service in self._services.values():
                service.wait_until_it_accepts(token, http)
        return token

    def _new_key(self, secrets: Secrets) -> str:
        secrets.token = first_operator.create_key(self._services["account"])
        secrets.save(self._folder)
        return secrets.token

    def _variables(self, token: str, admin_password: str) -> dict[str, str]:
        variables = {f"VEDETTE_{name.upper()}_URL": self._services[name].url for name in SERVICES}
        variables |= {
            "VEDETTE_CONSOLE_URL": self._console.url,
            "VEDETTE_TOKEN": token,
            "VEDETTE_ADMIN_EMAIL": first_operator.EMAIL,
            "VEDETTE_ADMIN_PASSWORD": admin_password,
        }
        if mail := self._services["account"].environment.get("VEDETTE_MAIL_DIR"):
            variables["VEDETTE_MAIL_DIR"] = mail
        if self._certificate:
            variables["VEDETTE_CA_FILE"] = str(self._certificate.authority_file)
        return variables
