"""What a restSearch asks for. A parameter that cannot be honoured is refused. No I/O."""

from dataclasses import dataclass
from typing import Literal, get_args

from vedette_intel.feeds.misp import kinds, parameters
from vedette_intel.feeds.misp.parameters import Terms
from vedette_runtime.decoding.lenient import quotable
from vedette_runtime.errors import Invalid
from vedette_schema.wire import Object, Timestamp

ReturnFormat = Literal["json", "text", "csv"]
TimeColumn = Literal["updated_at", "first_seen", "last_seen"]

COLUMNS = (
    *("uuid", "event_id", "category", "type", "value", "comment", "to_ids", "date"),
    *("object_relation", "attribute_tag", "object_uuid", "object_name", "object_meta_category"),
)
_OTHER_COLUMNS = ("id", "timestamp", "first_seen", "last_seen")
# An attribute is published as it changes, and has no event whose times could differ from its own.
_TIMES: dict[str, TimeColumn] = {
    "timestamp": "updated_at",
    "attribute_timestamp": "updated_at",
    "event_timestamp": "updated_at",
    "publish_timestamp": "updated_at",
    "last": "updated_at",
    "first_seen": "first_seen",
    "last_seen": "last_seen",
}
# These change nothing: protected values are never served, each attribute comes with its event, and
# there are no attachments, proposals or sharing groups.
_ALWAYS_MET = (
    *("enforceWarninglist", "includeEventUuid", "includeEventTags", "includeContext"),
    *("withAttachments", "includeProposals", "sgReferenceOnly"),
)
# Clients send these even when they are off.
_ONLY_OFF = (
    *("deleted", "metadata", "searchall", "includeSightings", "includeCorrelations"),
    *("includeDecayScore", "includeFullModel", "includeWarninglistHits", "includeGalaxy"),
)
_DAY = 86400


@dataclass(frozen=True)
class Period:
    column: TimeColumn
    start: Timestamp | None
    before: Timestamp | None


@dataclass(frozen=True)
class RestSearch:
    value: Terms | None
    tags: Terms | None
    types: dict[str, str]  # those that match, each with the name that it was asked for by
    listed: set[bool]
    periods: list[Period]
    skip: int
    limit: int | None
    format: ReturnFormat
    columns: list[str]
    headerless: bool

    @property
    def is_lookup(self) -> bool:
        """Whether it names whole values, which an index finds."""
        named = self.value.any_of if self.value else []
        return bool(named) and not any(map(parameters.is_pattern, named))


def read(given: Object, now: Timestamp) -> RestSearch:
    # Forms send their empty fields. But a script whose value is missing must not get a match.
    left = {name: v for name, v in given.items() if v not in ("", [], {}) or name == "value"}
    form = _format(left.pop("returnFormat", "json"))
    if form == "csv" and _take_flag(left, "includeContext"):
        raise Invalid("includeContext: there are no columns for an event in CSV")
    limit = parameters.count("limit", left.pop("limit", 0))
    page = parameters.count("page", left.pop("page", 1))
    if page > 1 and not limit:
        raise Invalid("page: needs a limit")
    search = RestSearch(
        value=_take_terms(left, "value"),
        tags=_take_terms(left, "tags"),
        types=kinds.matching(_take_terms(left, "type"), _take_terms(left, "category")),
        listed=_take_listed(left, form),
        periods=_take_periods(left, now),
        skip=max(page - 1, 0) * limit,
        limit=limit or None,
        format=form,
        columns=_take_columns(left, form),
        headerless=_take_flag(left, "headerless"),
    )
    if search.tags and any(parameters.is_pattern(tag) for tags in search.tags for tag in tags):
        raise Invalid("tags: Vedette matches whole tags, without wildcards")
    for name in _ALWAYS_MET:
        _take_flag(left, name)
    for name, value in left.items():
        if name not in _ONLY_OFF or parameters.either(name, value) is not False:
            raise Invalid(f"{quotable(name)}: Vedette cannot honour this parameter")
    return search


def _format(given: object) -> ReturnFormat:
    forms: tuple[ReturnFormat, ...] = get_args(ReturnFormat)
    for form in forms:
        if str(given).lower() == form:
            return form
    raise Invalid(
        f"returnFormat: expected one of {', '.join(forms)}. "
        "The blocklists have formats for Suricata, Zeek and resolvers, and TAXII serves STIX."
    )


def _take_flag(left: Object, name: str) -> bool:
    return parameters.flag(name, left.pop(name, False))


def _take_terms(left: Object, name: str) -> Terms | None:
    return parameters.terms(name, left.pop(name)) if name in left else None


def _take_listed(left: Object, form: ReturnFormat) -> set[bool]:
    """The values of `to_ids` that match. Text cannot show it, so like MISP's it defaults to 1."""
    to_ids = parameters.either("to_ids", left.pop("to_ids", 1 if form == "text" else [0, 1]))
    listed = {True, False} if to_ids is None else {to_ids}
    if _take_flag(left, "excludeDecayed"):
        listed.discard(False)
    if parameters.either("published", left.pop("published", True)) is False:
        listed.clear()
    return listed


def _take_periods(left: Object, now: Timestamp) -> list[Period]:
    periods = []
    for name, column in _TIMES.items():
        if name in left:
            start, end = parameters.period(name, left.pop(name), now)
            periods.append(Period(column, start, end and Timestamp.of(end.timestamp() + 1)))

    def midnight(name: str, days_later: int) -> Timestamp | None:
        if name not in left:
            return None
        day = parameters.moment(name, left.pop(name), now).timestamp() // _DAY
        return Timestamp.of((day + days_later) * _DAY)

    # In MISP these are the event's date, so they count in whole days.
    return [*periods, Period("first_seen", midnight("from", 0), midnight("to", 1))]


def _take_columns(left: Object, form: ReturnFormat) -> list[str]:
    name = "requested_attributes"
    if name in left and form != "csv":
        raise Invalid(f"{name}: is only for the returnFormat csv")
    columns = parameters.texts(name, left.pop(name, list(COLUMNS)))
    for each in columns:
        if each not in (*COLUMNS, *_OTHER_COLUMNS):
            raise Invalid(f"{name}: Vedette has no column {quotable(each)}")
    return list(dict.fromkeys(columns))
