"""`Table`, the interface of the file readers, and their helpers for column names and messages."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

Options = argparse.Namespace
#: An array for each chosen column, masked where a field is missing.
Batch = list[np.ma.MaskedArray[Any, Any]]

#: The choices of `--unit`, and NumPy's names for them.
UNITS = {"ns": "ns", "us": "us", "ms": "ms", "s": "s", "min": "m", "h": "h", "d": "D"}

_MAX_LISTED = 100
_MAX_EXCERPT = 80


class Table(Protocol):
    """A file that can be read any number of times, in batches of bounded size."""

    @property
    def names(self) -> list[str]: ...

    @property
    def notes(self) -> list[str]:
        """Notes for the user on the latest pass, such as which lines were skipped."""

    def is_text(self, column: int) -> bool:
        """Whether the column is parsed from text, so that options such as `--decimal` apply."""

    def batches(self, columns: list[int], labels: int | None = None) -> Iterator[tuple[Batch, float]]:
        """Yields each batch in file order, with the fraction of the file read so far.

        The column `labels` comes last, as strings.
        """


class DtypeChanged(Exception):
    """A column's dtype changed after batches were parsed. The caller restarts the pass with the new dtype."""


class NotNumbers(ValueError):
    """The column `name` holds something other than numbers or times."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"column {name!r}: {reason}")
        self.name, self.reason = name, reason


def wanted_names(options: Options) -> list[str] | None:
    """The columns that the command names, or None if it reads all."""
    if options.command == "describe":
        return list(options.column) or None
    return [
        name for name in (*options.column, options.weights, options.value, options.by) if name is not None
    ]


def loaded(columns: list[int], labels: int | None) -> set[int]:
    """The columns that `Table.batches` must read."""
    return {*columns} if labels is None else {*columns, labels}


def refuse_unused(options: Options, names: list[str], reason: str) -> None:
    """Raises if any of the options `names` was given. `reason` says why it would have no effect."""
    for name in names:
        if name in options.given:
            raise ValueError(f"--{name.replace('_', '-')}: has no effect, since {reason}")


def normalized(name: str) -> str:
    return name.strip().casefold()


def find_column(option: str, wanted: str, names: Sequence[str]) -> int:
    """The index of the column named `wanted`. With no exact match, ignores case and surrounding spaces."""
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if normalized(name) == normalized(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(
            f"{option}: expected a name that only one column has, found {wanted!r}, "
            f"which fits {listed([names[i] for i in found])}"
        )
    raise ValueError(f"{option}: no column is named {wanted!r}. The columns are {listed(names)}")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(excerpt, names[:_MAX_LISTED])) + more


def excerpt(text: str) -> str:
    """Quotes text from a file for a message: truncated, on one line, and with control characters escaped."""
    return repr(text[:_MAX_EXCERPT]) + ("..." if len(text) > _MAX_EXCERPT else "")
