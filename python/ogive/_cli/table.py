"""What the readers of all formats share."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

Options = argparse.Namespace
#: An array for each chosen column, masked where a cell is missing.
Batch = list[np.ma.MaskedArray[Any, Any]]

#: The choices of `--unit`, and NumPy's names for them.
UNITS = {"ns": "ns", "us": "us", "ms": "ms", "s": "s", "min": "m", "h": "h", "d": "D"}

_MOST_LISTED = 100
_LONGEST_SHOWN = 80


class Table(Protocol):
    """A file that can be read any number of times, a bounded batch at a time."""

    @property
    def names(self) -> list[str]: ...

    @property
    def notes(self) -> list[str]:
        """What people should know of the latest reading, such as lines that it passed over."""
        ...

    def is_text(self, column: int) -> bool:
        """Whether the column's cells are parsed from text, so that options on their spelling apply."""
        ...

    def batches(self, columns: list[int]) -> Iterator[tuple[Batch, float]]:
        """Each batch in file order, and the share of the file that has been read."""
        ...


class Widened(Exception):
    """A column needs a wider dtype than its earlier batches had. The next reading has it from the start."""


def wanted_names(options: Options) -> list[str]:
    return [*options.column, *([] if options.weights is None else [options.weights])]


def refuse_unused(options: Options, names: list[str], reason: str) -> None:
    """Raises if any of these options was given, since it can have no effect."""
    for name in names:
        if name in options.given:
            raise ValueError(f"--{name.replace('_', '-')}: has no effect, since {reason}")


def folded(name: str) -> str:
    return name.strip().casefold()


def find_column(option: str, wanted: str, names: Sequence[str]) -> int:
    """The column of exactly that name, or else the only one that differs in case or in spaces round it."""
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(
            f"{option}: expected a name that only one column has, found {wanted!r}, "
            f"which fits {listed([names[i] for i in found])}"
        )
    raise ValueError(f"{option}: no column is named {wanted!r}. The columns are {listed(names)}")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(shown, names[:_MOST_LISTED])) + more


def shown(text: str) -> str:
    """A file's text for a message: short, on one line, and with no control characters."""
    return repr(text[:_LONGEST_SHOWN]) + ("..." if len(text) > _LONGEST_SHOWN else "")
