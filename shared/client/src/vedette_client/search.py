"""Searching intel's indicators."""

from collections.abc import Iterator
from contextlib import closing

import httpx

from vedette_client.connection import Query, Routes, decode
from vedette_client.errors import ApiError
from vedette_schema import wire
from vedette_schema.intel import Ioc
from vedette_schema.search import ExportFormat, IocFilter


class Search(Routes):
    def page(
        self, wanted: IocFilter, *, page: int = 1, limit: int = 50, exact: bool = False
    ) -> wire.Collection[Ioc]:
        """Unless `exact`, a large total may be a lower bound, as `pagination.at_least` says."""
        query = {**_query(wanted), "page": page, "limit": limit, "exact": "true" if exact else None}
        response = self._api.send("GET", "/api/iocs", repeat="harmless", query=query)
        return decode(response, wire.Collection[Ioc])

    def all(self, wanted: IocFilter) -> Iterator[Ioc]:
        """Every match as it arrives, the last to be created first."""
        rest = ""
        for piece in self.export(wanted, "jsonl"):
            *lines, rest = (rest + piece).split("\n")
            yield from (wire.decode(line, Ioc) for line in lines)

    def export(self, wanted: IocFilter, format: ExportFormat) -> Iterator[str]:
        """A file of every match, in pieces. Raises `ApiError` if it is cut short."""
        query = {**_query(wanted), "format": format}
        response = self._api.send(
            "GET", "/api/iocs/export", repeat="harmless", query=query, stream=True
        )
        with closing(response):
            try:
                yield from response.iter_text()
            except httpx.RequestError as error:
                raise ApiError.unreachable(error) from error


def _query(wanted: IocFilter) -> Query:
    return wire.decode(wire.encode(wanted), wire.Object)
