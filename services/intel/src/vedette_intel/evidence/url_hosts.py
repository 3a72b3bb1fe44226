"""Relates a host to its reported URLs. It is not listed for them: attackers use honest hosts."""

from vedette_intel.indicators.records import store
from vedette_intel.model.change import Change
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import host_of, indicator_id


def follow(tx: Transaction, changes: list[Change]) -> None:
    links: dict[bool, list[store.Link]] = {True: [], False: []}
    for change in changes:
        url, was = change.after, bool(change.before and change.before.corroborated)
        if url.type == "url" and url.corroborated != was and (host := host_of(url.value)):
            link = store.Link(indicator_id(host.value), "hosts", url.id, url.type, url.value)
            links[url.corroborated].append(link)
    store.relate(tx, links[True])
    store.unrelate(tx, links[False])
