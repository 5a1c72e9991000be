"""Turns a table's rows into samples: drops rows with a missing field, and applies `--diff` and `--unit`."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

import ogive
from ogive._arrays.dtypes import difference_dtype, is_time
from ogive._cli.columns import Columns
from ogive._cli.progress import Progress
from ogive._cli.table import UNITS, Options, Table, find_column, listed

_T = TypeVar("_T")


class SampleBatch(NamedTuple):
    columns: list[NDArray[Any]]  # one for each axis
    weights: NDArray[Any] | None
    values: NDArray[Any] | None
    labels: NDArray[Any] | None  # the strings of `--by`

    @property
    def coordinates(self) -> list[NDArray[Any]]:
        return self.columns if self.labels is None else [self.labels, *self.columns]


class Samples:
    """The chosen columns of a table, read in batches.

    Attributes:
        names: The column name for each axis.
        weights, value, by: The names of the columns of weights, of values and of categories, or None.
        units: For each axis, the unit of its durations, or None.
        rows, skipped: How many rows the latest pass read, and how many it dropped for a missing field.
        missing: How many fields were missing in each column.
    """

    def __init__(self, table: Table, options: Options, progress: Progress) -> None:
        self.table, self._options, self.progress = table, options, progress
        if not options.column and len(table.names) != 1:
            raise ValueError(f"-c: expected the name of a column. The columns are {listed(table.names)}")
        chosen = [find_column("-c", name, table.names) for name in options.column] or [0]
        self.names = [table.names[i] for i in chosen]
        others = {
            option: find_column(option, name, table.names)
            for option, name in (("--weights", options.weights), ("--value", options.value))
            if name is not None
        }
        labels = None if options.by is None else find_column("--by", options.by, table.names)
        self.by = None if labels is None else table.names[labels]
        self._columns = Columns(table, [*chosen, *others.values()], options, progress, labels)
        self.weights, self.value = (
            table.names[others[option]] if option in others else None for option in ("--weights", "--value")
        )
        self.units: list[str | None] = [None] * len(self.names)
        self.rows = self.skipped = 0
        self.missing: dict[str, int] = {}

    def read(self, description: str, consume: Callable[[Iterator[SampleBatch]], _T]) -> _T:
        """Runs `consume` on one pass of non-empty batches, at least one. Restarts if a dtype changes."""
        return self._columns.run_pass(description, lambda: consume(self._batches()))

    def _batches(self) -> Iterator[SampleBatch]:
        axes = len(self.names)
        last: list[NDArray[Any]] = []
        for arrays in self._complete_rows():
            labels = None if self.by is None else arrays.pop()
            if self._options.diff:
                if last:
                    arrays = [np.concatenate(pair) for pair in zip(last, arrays, strict=True)]
                last = [array[-1:].copy() for array in arrays]
                gaps = [_gaps(name, array) for name, array in zip(self.names, arrays, strict=False)]
                arrays = gaps + [array[1:] for array in arrays[axes:]]
            if len(arrays[0]):
                columns = [self._in_unit(axis, arrays[axis]) for axis in range(axes)]
                weights = None if self.weights is None else self._checked_weights(arrays[axes])
                values = None if self.value is None else _numbers("--value", self.value, arrays[-1])
                yield SampleBatch(columns, weights, values, labels)
        self._require_samples()

    def _complete_rows(self) -> Iterator[list[NDArray[Any]]]:
        names = self._columns.names + ([] if self.by is None else [self.by])
        self.rows = self.skipped = 0
        self.missing = dict.fromkeys(names, 0)
        for arrays, absent in self._columns.batches():
            for name, mask in dict(zip(names, absent, strict=True)).items():
                self.missing[name] += int(np.count_nonzero(mask))
            dropped = np.logical_or.reduce(absent)
            self.rows += len(dropped)
            self.skipped += int(np.count_nonzero(dropped))
            if not dropped.all():
                self._columns.refuse_unused_options(
                    [array.dtype.kind for array in arrays[: len(self._columns.names)]]
                )
                yield [array[~dropped] for array in arrays] if dropped.any() else arrays

    def _in_unit(self, axis: int, array: NDArray[Any]) -> NDArray[Any]:
        if array.dtype.kind != "m":
            return array
        self.units[axis] = self._options.unit
        unit = np.dtype(f"m8[{UNITS[self._options.unit]}]")
        return array.view(np.int64) if array.dtype == unit else array / np.ones((), unit)

    def _checked_weights(self, weights: NDArray[Any]) -> NDArray[Any]:
        if np.isinf(_numbers("--weights", self.weights, weights)).any():
            raise ValueError(f"--weights: expected finite numbers, found infinity in column {self.weights!r}")
        return weights.astype(np.float64, copy=False) if weights.dtype.kind == "f" else weights

    def _require_samples(self) -> None:
        columns = f"column {listed(list(self.missing))}"
        if self.rows == 0:
            raise ValueError(f"{columns}: expected numbers, found no rows of data")
        if self.rows == self.skipped:
            raise ValueError(f"{columns}: expected numbers, found an empty or NA cell in every row")
        if self._options.diff and self.rows == self.skipped + 1:
            raise ValueError(f"--diff: expected at least two values in {columns}, found one")


def _numbers(option: str, name: str | None, array: NDArray[Any]) -> NDArray[Any]:
    if is_time(array.dtype):
        raise ValueError(f"{option}: expected numbers, found times in column {name!r}")
    return array


def _gaps(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """Adjacent differences. Integers are widened to int64, and an overflow raises instead of wrapping."""
    floats = values.dtype.kind == "f"
    gaps: NDArray[Any] = ogive.diff(values if floats else values.astype(np.int64))
    if floats:
        if np.isnan(gaps).any():
            raise ValueError(f"--diff: expected finite numbers, found infinity in column {name!r}")
        return gaps
    if ((gaps < 0) != (values[1:] < values[:-1])).any():
        raise ValueError(f"--diff: expected differences that fit 64 bits, found larger in column {name!r}")
    return gaps.view(difference_dtype(values.dtype) if is_time(values.dtype) else np.int64)


def check_limits(name: str, limits: list[Any], dtype: np.dtype[Any]) -> None:
    """Checks that `--range` is finite and in order, and has times exactly if the column does."""
    has_times = dtype.kind == "M"
    for limit in limits:
        if limit is not None and isinstance(limit, np.datetime64) != has_times:
            expected = "times such as 2026-01-31" if has_times else "numbers"
            raise ValueError(f"--range: expected {expected} for column {name!r}, found {limit}")
        if isinstance(limit, float) and not np.isfinite(limit):
            raise ValueError(f"--range: expected finite limits, found {limit}")
    lo, hi = limits
    if lo is not None and hi is not None and lo > hi:
        raise ValueError(f"--range: expected the lower limit first, found {lo} and {hi}")
