"""Installers on fleet."""

from vedette_client.connection import Routes, segment
from vedette_schema.installers import Installer, NewInstaller


class Installers(Routes):
    def create(self, installer: NewInstaller) -> Installer:
        return self._api.post("/api/installers", installer, Installer, repeat="harmless")

    def revoke(self, installer_id: str) -> None:
        self._api.delete(f"/api/installers/{segment(installer_id)}")
