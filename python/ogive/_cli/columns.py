"""Reads chosen columns of a table in passes, and finds their missing fields."""

import contextlib
import decimal
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ogive._cli.progress import Progress
from ogive._cli.table import DtypeChanged, Options, Table, listed, refuse_unused

_T = TypeVar("_T")


class Columns:
    """Some columns of a table. `chosen` has their indices, and `labels` that of one more to read as text."""

    def __init__(
        self, table: Table, chosen: list[int], options: Options, progress: Progress, labels: int | None = None
    ) -> None:
        self._labels = labels
        self.table, self.chosen, self.options, self.progress = table, chosen, options, progress
        self.names = [table.names[i] for i in chosen]

    def run_pass(self, description: str, read: Callable[[], _T]) -> _T:
        """Calls `read`, which goes through `batches`, and calls it anew if a dtype changes on the way."""
        while True:
            self.progress.begin(description)
            with contextlib.suppress(DtypeChanged):
                return read()

    def batches(self) -> Iterator[tuple[list[NDArray[Any]], list[NDArray[np.bool_]]]]:
        """An array for each column, and a mask of its missing fields."""
        na_numbers = [number for text in self.options.na if (number := self._number(text)) is not None]
        for batch, fraction in self.table.batches(self.chosen, self._labels):
            batch, texts = batch[: len(self.chosen)], batch[len(self.chosen) :]
            arrays = [_native(np.ma.getdata(column)) for column in batch]
            absent = [np.ma.getmaskarray(c) | np.isnan(a) for c, a in zip(batch, arrays, strict=True)]
            for mask, array in zip(absent, arrays, strict=True):
                for number in na_numbers if array.dtype.kind in "iuf" else []:
                    mask |= _equal(array, number)
            self.progress.update(fraction)
            yield [*arrays, *map(np.ma.getdata, texts)], [*absent, *map(np.ma.getmaskarray, texts)]

    def refuse_unused_options(self, kinds: list[str]) -> None:
        """Raises for options that cannot affect these columns. `kinds` has the `dtype.kind` of each."""
        options, columns = self.options, f"column {listed(list(dict.fromkeys(self.names)))}"
        texts = {kind for kind, i in zip(kinds, self.chosen, strict=True) if self.table.is_text(i)}
        if not texts:
            unused = ["thousands", "decimal", "date_format"]
            if self._labels is None and (set(kinds) <= set("mM") or None in map(self._number, options.na)):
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

    def _number(self, text: str) -> decimal.Decimal | None:
        """Parses an `--na` that is a number, so that it matches by value however the file spells it."""
        if self.options.thousands and self.options.thousands in text:
            return None
        try:
            return decimal.Decimal(text.replace("\u2212", "-").replace(self.options.decimal or ".", "."))
        except decimal.InvalidOperation:
            return None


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
