"""How far an import has come: a bar on a terminal, and plain lines in a log."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from vedette_client import ApiError
from vedette_client.cli.output import printable, warn
from vedette_client.intel import Intel

_SECONDS_BETWEEN_UPDATES = 2


def _stored(intel: Intel, name: str) -> int | None:
    """The percentage stored, if the import has begun and the key may list imports."""
    with suppress(ApiError):
        latest = islice(intel.list_imports(), 100)
        return next((each.progress for each in latest if each.name == name), None)
    return None


@contextmanager
def progress(label: str, file: IO[bytes], intel: Intel, name: str) -> Iterator[None]:
    """Show how much of `file` is sent, and then how much of the import `name` is stored."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    on_terminal = sys.stderr.isatty() and bar.console.is_interactive
    task, ended = bar.add_task(printable(label), total=100), threading.Event()
    size = os.fstat(file.fileno()).st_size

    def show(stage: str, percent: int) -> None:
        bar.update(task, description=printable(f"{label}: {stage}"), completed=percent)
        if not on_terminal:
            warn(f"{label}: {stage} ({percent}%)")

    def follow() -> None:
        while not ended.wait(_SECONDS_BETWEEN_UPDATES):
            if (sent := file.tell()) < size:
                show("sending", 100 * sent // size)
            elif percent := _stored(intel, name):
                show("storing", percent)
            else:
                show("intel is reading it", 0)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    with bar if on_terminal else nullcontext():
        try:
            yield
        finally:
            ended.set()
            follower.join(timeout=1)
        show("done", 100)
