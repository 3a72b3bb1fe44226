"""Waits until a log is written to."""

import select
from collections.abc import Sequence
from contextlib import suppress

from inotify_simple import INotify, flags

from vedette_agent.logs.file import LogFile
from vedette_agent.logs.source import Source


class Arrivals:
    """It can miss a write, as on a network's disk or past inotify's limits, so poll as well."""

    def __init__(self) -> None:
        self._inotify: INotify | None = None
        self._watches: dict[tuple[str, int], int | None] = {}  # by a file's name and inode
        with suppress(OSError):
            self._inotify = INotify()

    def wait(self, sources: Sequence[Source], seconds: float) -> None:
        poller = select.poll()
        for source in sources:
            if source.pipe is not None:
                poller.register(source.pipe, select.POLLIN)
        if self._inotify:
            self._watch(self._inotify, [each for each in sources if isinstance(each, LogFile)])
            poller.register(self._inotify, select.POLLIN)
        if poller.poll(seconds * 1000) and self._inotify:
            self._inotify.read(timeout=0)

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def _watch(self, inotify: INotify, files: list[LogFile]) -> None:
        wanted = {(each.name, each.position.inode) for each in files if each.position}
        if wanted == self._watches.keys():
            return
        # Two names of one file share a watch, so none is kept when any must go.
        for watch in filter(None, self._watches.values()):
            with suppress(OSError):  # a deleted file has lost its watch
                inotify.rm_watch(watch)
        self._watches = dict.fromkeys(wanted)
        for name, inode in wanted:
            with suppress(OSError):
                self._watches[name, inode] = inotify.add_watch(name, flags.MODIFY)
