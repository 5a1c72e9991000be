"""Reads the cells of a `Histogram`, and makes them from saved totals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Operand, from_host, to_numpy
from ogive._histogram.exact_sums import Digits, digits_from_core, digits_to_core
from ogive._histogram.storage import Storage, copied

_NAME = "the histogram"


class Cells(NamedTuple):
    """Totals on the host. Each axis has underflow, the bins, overflow, NaN. Counts have no variances."""

    values: NDArray[Any]
    variances: NDArray[Any] | None
    #: The same two sums unrounded, if they are known and were asked for.
    digits: list[Digits] | None = None

    @property
    def variances_known(self) -> bool:
        """False for sums that were loaded without variances. Their variances are then NaN in every cell."""
        return bool(
            self.variances is None or not np.isnan(self.variances).all() or np.isnan(self.values).all()
        )


def storage_of(axes: list[_core.Axis], start: Cells) -> Storage[_core.Histogram]:
    def make(queue: _core.Queue) -> _core.Histogram:
        variances = None if start.variances is None else Operand(_NAME, start.variances).view
        cells = _core.Histogram.from_cells(axes, Operand(_NAME, start.values).view, variances, queue)
        if start.digits is not None:
            _core.refine(cells, digits_to_core(start.digits))
        return cells

    return Storage(make, None, None, is_whole=start.variances_known)


def values_of(storage: Storage[_core.Histogram], part: _core.Flow) -> Any:
    with storage.reading() as (cells, call):
        return copied(
            "values", call, cells.shape(part), cells.dtype().name, lambda to: cells.copy_values(to, part)
        )


def variances_of(storage: Storage[_core.Histogram], part: _core.Flow) -> Any:
    with storage.reading() as (cells, call):
        if not storage.is_whole:
            return None
        dtype = "float64" if cells.weighted() else "int64"
        return copied("variances", call, cells.shape(part), dtype, lambda to: cells.copy_variances(to, part))


def counts_of(storage: Storage[_core.Histogram], part: _core.Flow) -> Any:
    with storage.reading() as (cells, call):
        if not storage.is_whole:
            return None
        if not cells.weighted():
            return copied("counts", call, cells.shape(part), "int64", lambda to: cells.copy_values(to, part))
        return from_host(call, to_numpy(cells.effective_counts(part)).reshape(cells.shape(part)), "counts")


def cells_on_host(storage: Storage[_core.Histogram], *, unrounded: bool = False) -> Cells:
    """The values and variances, read under one lock so that they agree."""
    every = _core.Flow.all
    with storage.reading() as (cells, _):
        values = np.empty(cells.shape(every), cells.dtype().name)
        cells.copy_values(Operand(_NAME, values).view, every).wait()
        if not cells.weighted():
            return Cells(values, None)
        variances = np.empty(values.shape)
        cells.copy_variances(Operand(_NAME, variances).view, every).wait()
        return Cells(values, variances, digits_from_core(_core.digits_of(cells)) if unrounded else None)
