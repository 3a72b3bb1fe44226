"""The query parameters that collections share."""

from typing import Annotated, ClassVar

from msgspec import Meta

from vedette_runtime.db.queries import Window
from vedette_schema.wire import Name, Positive, Wire, org_id_field

Limit = Annotated[int, Meta(ge=1, description="A value over the maximum is lowered to it.")]


class InOrg(Wire):
    org_id: Name | None = org_id_field()


class Paged(Wire):
    MAX_LIMIT: ClassVar[int] = 200

    page: Positive = 1
    limit: Limit = 50

    @property
    def window(self) -> Window:
        return Window(self.page, min(self.limit, self.MAX_LIMIT))


class PagedInOrg(Paged):
    org_id: Name | None = org_id_field()
