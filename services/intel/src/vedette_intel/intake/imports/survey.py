"""Checks and counts all of a file before anything is stored. It is slow, so use a thread."""

from collections import defaultdict
from collections.abc import Iterator

from vedette_intel.intake.imports import entry_claims
from vedette_intel.intake.imports.distinct import Distinct
from vedette_intel.intake.imports.entry import Entry, Item, Notice, Withdrawal
from vedette_intel.intake.imports.sample import Sample
from vedette_intel.model.protection import Protection
from vedette_runtime.errors import Invalid, TooLarge
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import ImportOptions, ImportResult, Problem
from vedette_schema.markings import RED, TLPS
from vedette_schema.wire import Timestamp

_MAX_PROBLEMS = 100


class Survey:
    def __init__(
        self,
        kind: str,
        items: Iterator[Item],
        options: ImportOptions,
        protection: Protection,
        now: Timestamp,
        max_entries: int,
    ) -> None:
        self.result = result = ImportResult(kind, 0, 0, 0, {}, 0, 0, [])
        self.options, self.now = options, now
        self.sample = Sample(options, protection, now)
        self.tlp = 0  # the rank of the strictest marking
        self.has_clear = False
        self.entries = 0  # with repeats and withdrawals
        self.next_date: Timestamp | None = None  # the first of the file's dates that is to come
        self._by_type: defaultdict[str, Distinct] = defaultdict(Distinct)
        self._protected, self._objects = Distinct(), Distinct()
        # One set for each TLP level, indexed by its rank.
        self._live, self._old, self._noted = ([Distinct() for _ in TLPS] for _ in range(3))
        for item in items:
            if isinstance(item, Entry):
                self._count(item, protection)
                self.sample.add(item)
            elif isinstance(item, Problem):
                result.skipped += 1
                result.problems += [item][: _MAX_PROBLEMS - len(result.problems)]
            elif isinstance(item, Notice):
                result.warnings.append(item.text)
            else:
                self._count_withdrawal(item)
            # The sets above take some 16 bytes for each entry, so this limit bounds the memory.
            if self.entries > max_entries:
                raise TooLarge(
                    f"Nothing was stored: the file holds more than the limit of {max_entries:,} "
                    "entries."
                )
        self._sum_up()
        self.received_clear = self.result.received
        if self.tlp:
            self.received_clear = Distinct.count([self._live[0], self._old[0]], without=[])

    def holds(self, own_id: str, tlp: int, versioned: str) -> bool:
        """Whether the file has this value at this marking, in the STIX or MISP object if named."""
        if versioned:
            return indicator_id(f"{own_id} {tlp} {versioned}") in self._objects
        return any(own_id in each[tlp] for each in (self._live, self._old, self._noted))

    def has_live(self, indicator_id: str, tlp: int) -> bool:
        return indicator_id in self._live[tlp]

    def _count(self, entry: Entry, protection: Protection) -> None:
        found, tlp = entry.indicator, entry_claims.tlp_of(entry.marking, self.options)
        own_id, self.tlp = indicator_id(found.value), max(self.tlp, tlp)
        self.has_clear |= not tlp
        self.entries += 1
        for date in (entry.dated, entry.valid_until, entry.first_seen, entry.last_seen):
            if date and date > self.now:
                self.next_date = min(date, self.next_date or date)
        if entry.version:
            self._objects.add(indicator_id(f"{own_id} {tlp} {entry.version.object}"))
        if entry.context:
            self._noted[tlp].add(own_id)
            return
        self._by_type[found.type].add(own_id)
        is_old = entry_claims.is_too_old(entry, self.options, self.now)
        (self._old if is_old else self._live)[tlp].add(own_id)
        if protection.reason(found.type, found.value):
            self._protected.add(own_id)

    def _count_withdrawal(self, withdrawal: Withdrawal) -> None:
        self.result.withdrawn += 1
        self.entries += 1
        tlp = entry_claims.tlp_of(withdrawal.marking, self.options)
        self.tlp, self.has_clear = max(self.tlp, tlp), self.has_clear or not tlp

    def _sum_up(self) -> None:
        result = self.result
        result.by_type = {name: len(each) for name, each in self._by_type.items()}
        result.received, result.protected = sum(result.by_type.values()), len(self._protected)
        result.too_old = Distinct.count(self._old, without=self._live)
        result.noted = Distinct.count(self._noted, without=[*self._live, *self._old])
        if not (result.received or result.noted or result.withdrawn):
            first = "".join(f" Line {each.line}: {each.cause}" for each in result.problems[:1])
            message = f"Read as {result.format}, no line holds an indicator.{first}"
            raise Invalid(message, "nothing_to_import")
        if result.too_old:
            result.warnings.append(
                f"{result.too_old:,} of the values are too old to list, or are offline. "
                "Lookups find them. historic=false (--fresh) counts them from now."
            )
        if marked := Distinct.count(self._live[1:], without=self._live[:1]):
            result.warnings.append(
                f"{marked:,} of the values are marked, and stay in your organisation. Keys of the "
                "roles feed and reporter will not see them, unless the key has maxTlp."
            )
        if red := Distinct.count(self._live[RED:], without=self._live[:RED]):
            result.warnings.append(f"{red:,} of them are marked red: no feed or agent gets those.")
