"""Searches stored events for indicators that have just been listed."""

from vedette_fleet.exposures import store
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Audience, IndicatorChange
from vedette_schema.exposures import ExposureFound


async def look_back(tx: Transaction, changes: list[IndicatorChange]) -> None:
    """`changes` has the latest change of listing of each indicator."""
    if listed := [change for change in changes if change.listed]:
        for news in await store.search(tx, listed):
            tx.emit(ExposureFound(news.count, news.values), Audience(news.org_id))
