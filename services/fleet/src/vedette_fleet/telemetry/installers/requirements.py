"""Chooses the distributions that the agent needs on a host, from those that fleet has."""

from collections import defaultdict
from collections.abc import Iterator
from email import message_from_string
from importlib import metadata
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from vedette_runtime.errors import NotFound
from vedette_schema.wire import Wire

_LINES = Path(__file__).with_name("agent-requirements.txt").read_text().splitlines()
REQUIREMENTS = [line for line in _LINES if not line.startswith("#")]
_OLD_NAMES = ("manylinux2014", "manylinux2010", "manylinux1")


class Platform(Wire):
    python: Annotated[str, Meta(pattern=r"^3\.[1-9][0-9]$")]
    machine: Annotated[str, Meta(pattern=r"^[a-z0-9_]{1,20}$")]
    glibc: Annotated[str, Meta(pattern=r"^2\.[0-9]{1,2}(\.[0-9]{1,4})?$")]


class Source(NamedTuple):
    """A distribution, in a wheel that an operator gathered or else installed beside fleet."""

    distribution: metadata.Distribution
    tag: tags.Tag
    wheel: Path | None


def choose(host: Platform, folder: str | None) -> list[Source]:
    usable = defaultdict(list)
    supported = _supported(host)
    for distribution, wheel in _available(folder):
        named = message_from_string(distribution.read_text("WHEEL") or "").get_all("Tag", [])
        if fitting := supported & {tag for text in named for tag in tags.parse_tag(text)}:
            source = Source(distribution, min(fitting, key=str), wheel)
            usable[canonicalize_name(distribution.name)].append(source)

    chosen: dict[str, Source] = {}
    wanted, seen = [Requirement(each) for each in REQUIREMENTS], set()
    while wanted:
        if (need := wanted.pop(0)) in seen:
            continue
        seen.add(need)
        name = canonicalize_name(need.name)
        offers = [chosen[name]] if name in chosen else usable[name]
        fits = [each for each in offers if need.specifier.contains(each.distribution.version, True)]
        if not fits:
            raise NotFound(
                f"Fleet has no wheel of {need.name}{need.specifier} for Python {host.python} on "
                f"{host.machine} with glibc {host.glibc}. Its operator can gather them with `make "
                f"agent-wheels FOR={host.python}-{host.machine}`, and name their folder in "
                "VEDETTE_AGENT_WHEELS."
            )
        chosen[name] = fits[0]
        needs = map(Requirement, fits[0].distribution.requires or [])
        wanted += [each for each in needs if _applies(each, host, need.extras)]
    return [chosen[name] for name in sorted(chosen)]


def _available(folder: str | None) -> Iterator[tuple[metadata.Distribution, Path | None]]:
    yield from ((each, None) for each in metadata.distributions())
    # Newest first, so that wheels left from before an upgrade are the last resort.
    wheels = Path(folder).glob("*.whl") if folder else ()
    for wheel in sorted(wheels, key=lambda each: -each.stat().st_mtime):
        yield from ((each, wheel) for each in metadata.distributions(path=[str(wheel)]))


def _supported(host: Platform) -> set[tags.Tag]:
    minor, glibc = int(host.python.split(".")[1]), int(host.glibc.split(".")[1])
    names = [*(f"manylinux_2_{each}" for each in range(glibc + 1)), *_OLD_NAMES]
    platforms, python = [f"{name}_{host.machine}" for name in names], f"cp3{minor}"
    return {
        *tags.cpython_tags((3, minor), [python], platforms),
        *tags.compatible_tags((3, minor), python, platforms),
    }


def _applies(need: Requirement, host: Platform, extras: set[str]) -> bool:
    environment = {
        "python_version": host.python,
        "python_full_version": f"{host.python}.0",
        "platform_machine": host.machine,
        "platform_system": "Linux",
        "sys_platform": "linux",
    }
    return not need.marker or any(
        need.marker.evaluate(environment | {"extra": extra}) for extra in ("", *extras)
    )
