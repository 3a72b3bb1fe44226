"""Installers: scripts that put the agent on a host, each with a token that can only enrol."""

from typing import Annotated

from msgspec import Meta, field

from vedette_schema.wire import Name, Timestamp, Wire, org_id_field

DEFAULT_SECONDS, MAX_SECONDS = 86_400, 90 * 86_400
_Url = Annotated[str, Meta(pattern=r"^https?://[A-Za-z0-9._:/\[\]-]+$", max_length=255)]


class NewInstaller(Wire):
    """`url` is fleet's as hosts reach it. `authority` is the PEM that they alone will trust."""

    url: _Url
    authority: Annotated[str, Meta(max_length=32_768)] | None = None
    tags: list[Name] = []
    expires_in_seconds: Annotated[int, Meta(ge=1, le=MAX_SECONDS)] = DEFAULT_SECONDS
    org_id: Name | None = org_id_field()


class Installer(Wire, kw_only=True):
    id: str
    org_id: str = field(name="org_id")
    token: str
    expires_at: Timestamp
    script: str


class ListedInstaller(Wire, kw_only=True):
    id: str
    org_id: str = field(name="org_id")
    url: str
    tags: list[str]
    created_at: Timestamp
    expires_at: Timestamp


class Enrolment(Wire, kw_only=True):
    """Where an agent belongs, which running an installer again does not change."""

    org_id: str = field(name="org_id")
    tags: list[str]


class Invitation(Wire):
    """What an installer's script tells the host."""

    url: str
    authority: str | None
    tags: list[str]
    org_id: str = field(name="org_id")
    token: str = ""
