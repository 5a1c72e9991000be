"""The tags of UHI's indexing. Those of `uhi.tag`, boost-histogram and hist work in their place."""

import dataclasses
from collections.abc import Callable
from typing import Any

from ogive._arrays.arguments import integer, positive_int32


@dataclasses.dataclass(frozen=True, repr=False)
class _Locator:
    """Finds a bin of an axis. Adding an integer gives a neighbour of that bin."""

    text: str
    find: Callable[[Any], int]
    offset: int = 0

    def __call__(self, axis: Any) -> int:
        return self.find(axis) + self.offset

    def __add__(self, offset: int) -> "_Locator":
        return _Locator(self.text, self.find, self.offset + integer("offset", offset))

    def __sub__(self, offset: int) -> "_Locator":
        return self + -integer("offset", offset)

    def __repr__(self) -> str:
        return f"{self.text} {'+-'[self.offset < 0]} {abs(self.offset)}" if self.offset else self.text


def loc(value: Any) -> _Locator:
    """In an index, the bin that holds a value or a label: `h[loc(80):loc(100)]`, `h[loc("signal")]`."""
    return _Locator(f"loc({value!r})", lambda axis: axis.index(value))


@dataclasses.dataclass
class rebin:
    """As the step of a slice, merges each run of `factor` bins: `h[::rebin(2)]`."""

    factor: int

    def __post_init__(self) -> None:
        self.factor = positive_int32("factor", self.factor)


#: In an index, the flow bins of an axis.
underflow = _Locator("underflow", lambda axis: -1)
overflow = _Locator("overflow", len)
