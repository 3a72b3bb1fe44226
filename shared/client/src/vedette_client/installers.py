"""Installers on fleet."""

from vedette_client.connection import Routes, segment
from vedette_schema.installers import Installer, ListedInstaller, NewInstaller


class Installers(Routes):
    def all(self, *, org_id: str | None = None) -> list[ListedInstaller]:
        """Those that still work, newest first."""
        return list(self._api.get_all("/api/installers", ListedInstaller, {"org_id": org_id}))

    def create(self, installer: NewInstaller) -> Installer:
        return self._api.post("/api/installers", installer, Installer, repeat="harmless")

    def revoke(self, installer_id: str) -> None:
        self._api.delete(f"/api/installers/{segment(installer_id)}")
