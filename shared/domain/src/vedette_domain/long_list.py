"""A list of up to millions of values, in about as many bytes as their text has."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from vedette_domain.long_text import lines_of, pieces_of
from vedette_schema.wire import encode

_BUCKETS = 256


class LongList:
    """Only one piece of lines is unpacked at a time. It is slow, so use it in a thread."""

    def __init__(self, pieces: Iterable[str] = ()) -> None:
        self._pieces = list(pieces)

    def __iter__(self) -> Iterator[str]:
        return lines_of(self._pieces)

    def extend(self, values: Iterable[str]) -> None:
        self._pieces += pieces_of(values)

    def rewrite(self, change: Callable[[list[str]], list[str]]) -> None:
        """Replace each run of values, in order, with what `change` makes of it."""
        changed = (change(piece.split("\n")) for piece in self._pieces)
        self._pieces = ["\n".join(values) for values in changed if values]

    def drop(self, is_unwanted: Callable[[str], bool]) -> None:
        self.rewrite(lambda values: [each for each in values if not is_unwanted(each)])

    def drop_repeats(self) -> None:
        """Keep the first of equal values. Only those whose hash repeats are put in a set."""
        seen: set[str] = set()

        def is_repeat(value: str) -> bool:
            if hash(value) in suspects and value not in seen:
                seen.add(value)
                return False
            return value in seen

        if suspects := self._repeated_hashes():
            self.drop(is_repeat)

    def json(self) -> Iterator[bytes]:
        """The parts of a JSON array."""
        yield b"["
        for number, piece in enumerate(self._pieces):
            yield b"," * bool(number) + encode(piece.split("\n"))[1:-1]
        yield b"]"

    def _repeated_hashes(self) -> set[int]:
        buckets = [array("q") for _ in range(_BUCKETS)]
        for each in map(hash, self):
            buckets[each % _BUCKETS].append(each)
        counted = (Counter(each) for each in buckets if len(set(each)) < len(each))
        return {each for counts in counted for each, count in counts.items() if count > 1}
