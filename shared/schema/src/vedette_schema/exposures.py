"""What hosts saw of listed indicators."""

from msgspec import field

from vedette_schema.events import Event
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Timestamp, Wire


class ExposedHost(Wire):
    agent_id: str
    hostname: str
    count: int


class Exposure(Wire, kw_only=True):
    """`count` is of events. `hosts` has the 100 busiest of `hostCount`.

    `listed` is false once the value is delisted, or if it was imported too old to list.
    `marked` means that only the organisation's restricted evidence revealed it.
    """

    org_id: str = field(name="org_id")
    indicator_id: str
    type: IndicatorType
    value: str
    count: int
    host_count: int
    hosts: list[ExposedHost]
    first_seen: Timestamp
    last_seen: Timestamp
    found_at: Timestamp
    listed: bool
    marked: bool


class ExposureFound(Event):
    """`values` has the first ten of `count`."""

    NAME = "exposure_found"
    count: int
    values: list[str]


class MarkedExposureFound(ExposureFound):
    """The stream shows it as `exposure_found`, inside the organisation alone."""

    NAME = "marked_exposure_found"
    marked: bool = True
