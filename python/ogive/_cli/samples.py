"""Turns a table's rows into samples: drops rows with a missing field, and applies `--diff` and `--unit`."""

import contextlib
import decimal
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import ogive
from ogive._arrays.dtypes import difference_dtype, is_time
from ogive._cli.progress import Progress
from ogive._cli.table import UNITS, DtypeChanged, Options, Table, find_column, listed, refuse_unused

#: One batch of samples: an array for each axis, and the weights or None.
SampleBatch = tuple[list[NDArray[Any]], NDArray[Any] | None]
_T = TypeVar("_T")


class Samples:
    """The chosen columns of a table, read in batches.

    Attributes:
        names: The column name for each axis.
        weights: The name of the column of weights, or None.
        units: For each axis, the unit of its durations, or None.
        rows, skipped: How many rows the latest pass read, and how many it dropped for a missing field.
        missing: How many fields were missing in each column.
    """

    def __init__(self, table: Table, options: Options, progress: Progress) -> None:
        self.table, self._options, self.progress = table, options, progress
        if not options.column and len(table.names) != 1:
            raise ValueError(f"-c: expected the name of a column. The columns are {listed(table.names)}")
        self._columns = [find_column("-c", name, table.names) for name in options.column] or [0]
        self.names = [table.names[i] for i in self._columns]
        self.weights: str | None = None
        if options.weights is not None:
            self._columns.append(find_column("--weights", options.weights, table.names))
            self.weights = table.names[self._columns[-1]]
        self.units: list[str | None] = [None] * len(self.names)
        self.rows = self.skipped = 0
        self.missing: dict[str, int] = {}

    def read(self, description: str, consume: Callable[[Iterator[SampleBatch]], _T]) -> _T:
        """Runs `consume` on one pass of non-empty batches, at least one. Restarts if a dtype changes."""
        while True:
            self.progress.begin(description)
            with contextlib.suppress(DtypeChanged):
                return consume(self._batches())

    def _batches(self) -> Iterator[SampleBatch]:
        axes = len(self.names)
        last: list[NDArray[Any]] = []
        for arrays in self._complete_rows():
            if self._options.diff:
                if last:
                    arrays = [np.concatenate(pair) for pair in zip(last, arrays, strict=True)]
                last = [array[-1:].copy() for array in arrays]
                gaps = [_gaps(name, array) for name, array in zip(self.names, arrays, strict=False)]
                arrays = gaps + [array[1:] for array in arrays[axes:]]
            if len(arrays[0]):
                columns = [self._in_unit(axis, arrays[axis]) for axis in range(axes)]
                yield columns, None if self.weights is None else self._checked_weights(arrays[axes])
        self._require_samples()

    def _complete_rows(self) -> Iterator[list[NDArray[Any]]]:
        names = [self.table.names[i] for i in self._columns]
        self.rows = self.skipped = 0
        self.missing = dict.fromkeys(names, 0)
        na_numbers = [number for text in self._options.na if (number := self._number(text)) is not None]
        for batch, fraction in self.table.batches(self._columns):
            arrays = [_native(np.ma.getdata(column)) for column in batch]
            absent = [np.ma.getmaskarray(c) | np.isnan(a) for c, a in zip(batch, arrays, strict=True)]
            for mask, array in zip(absent, arrays, strict=True):
                for number in na_numbers if array.dtype.kind in "iuf" else []:
                    mask |= _equal(array, number)
            for name, mask in dict(zip(names, absent, strict=True)).items():
                self.missing[name] += int(np.count_nonzero(mask))
            dropped = np.logical_or.reduce(absent)
            self.rows += len(dropped)
            self.skipped += int(np.count_nonzero(dropped))
            self.progress.update(fraction)
            if not dropped.all():
                self._refuse_unused_options([array.dtype.kind for array in arrays])
                yield [array[~dropped] for array in arrays] if dropped.any() else arrays

    def _number(self, text: str) -> decimal.Decimal | None:
        """Parses an `--na` that is a number, so that it matches by value however the file spells it."""
        if self._options.thousands and self._options.thousands in text:
            return None
        try:
            return decimal.Decimal(text.replace("\u2212", "-").replace(self._options.decimal or ".", "."))
        except decimal.InvalidOperation:
            return None

    def _refuse_unused_options(self, kinds: list[str]) -> None:
        """Raises for options that cannot affect these columns. `kinds` has the `dtype.kind` of each."""
        options, columns = self._options, f"column {listed(list(self.missing))}"
        texts = {kind for kind, i in zip(kinds, self._columns, strict=True) if self.table.is_text(i)}
        if not texts:
            unused = ["thousands", "decimal", "date_format"]
            if set(kinds) <= set("mM") or None in map(self._number, options.na):
                unused.append("na")
            refuse_unused(options, unused, f"{columns} is not stored as text")
        if "M" not in texts:
            refuse_unused(options, ["date_format"], f"{columns} holds numbers that are not in that form")
        if texts == {"M"}:
            refuse_unused(options, ["thousands", "decimal"], f"{columns} holds times")
        if not set(kinds) & set("mM"):
            advice = "; for times written as 20260131, pass --date-format %Y%m%d" if texts else ""
            refuse_unused(options, ["unit"], f"{columns} holds numbers, not times{advice}")
        if "m" not in kinds and options.command == "hist" and not options.diff:
            refuse_unused(options, ["unit"], "it is the unit of gaps between times; --diff gives those")

    def _in_unit(self, axis: int, array: NDArray[Any]) -> NDArray[Any]:
        if array.dtype.kind != "m":
            return array
        self.units[axis] = self._options.unit
        unit = np.dtype(f"m8[{UNITS[self._options.unit]}]")
        return array.view(np.int64) if array.dtype == unit else array / np.ones((), unit)

    def _checked_weights(self, weights: NDArray[Any]) -> NDArray[Any]:
        if weights.dtype.kind in "mM":
            raise ValueError(f"--weights: expected numbers, found times in column {self.weights!r}")
        if np.isinf(weights).any():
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


def _native(array: NDArray[Any]) -> NDArray[Any]:
    """Converts to native byte order, bools to uint8, and dates in years, months or weeks to days."""
    if array.dtype.kind == "M" and np.datetime_data(array.dtype)[0] in ("Y", "M", "W"):
        return array.astype("M8[D]")
    return array.astype(np.uint8 if array.dtype.kind == "b" else array.dtype.newbyteorder("="), copy=False)


def _equal(array: NDArray[Any], number: decimal.Decimal) -> Any:
    """A mask of the elements equal to `number`, which is first rounded to the dtype of a float array."""
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = array.dtype.type(str(number))
        return (array == nearest) & (np.isfinite(nearest) == number.is_finite())
    return number.is_finite() and abs(number) < 2**64 and number == int(number) and array == int(number)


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
