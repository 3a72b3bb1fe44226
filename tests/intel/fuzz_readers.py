"""Fuzz one import reader with atheris: anything but a clean refusal is a crash.

    pip install atheris
    python tests/intel/fuzz_readers.py csv CORPUS_FOLDER -max_total_time=600

The first argument is a format, or `auto` to fuzz the recognition too.
"""

import io
import sys
from contextlib import suppress
from typing import get_args

import atheris

with atheris.instrument_imports(include=["vedette_intel.intake.imports", "vedette_schema"]):
    from vedette_intel.intake.imports.entry import NotReadable
    from vedette_intel.intake.imports.files import text
    from vedette_intel.intake.imports.readers import dispatch
    from vedette_schema import wire
    from vedette_schema.intel import ImportFormat, Problem


def main() -> None:
    given = {"auto": None, **{name: name for name in get_args(ImportFormat)}}[sys.argv.pop(1)]

    def read(data: bytes) -> None:
        with suppress(NotReadable, text.UnreadableFile):
            for item in dispatch.read(
                lambda: text.TextFile(io.BytesIO(data), 2**30).lines(), given
            )[1]:
                # What a reader gives must be fit to answer with and, if it is an entry, to store.
                encoded = wire.encode(item).replace(b"\\\\", b"")
                assert isinstance(item, Problem) or b"\\u0000" not in encoded

    atheris.Setup(sys.argv, read)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
