"""What the histograms and bincount share: weights, masks, `where=`, `axis=` and `out=`."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import Call, Operand, broadcast, output, stretched
from ogive._arrays.dtypes import only_bool
from ogive._axes.axes import Edges
from ogive._core import ArrayView, DType, Event
from ogive._errors import bad_type, bad_value

_WIDER = {DType.float32: DType.float64, DType.complex64: DType.complex128}


class Tally:
    """The arrays of one call, viewed with the dimensions that `axis` keeps first.

    Attributes:
        columns: The coordinates of the samples, as they were given.
        views: A rearranged view of each column.
        selection: The samples that `where` takes and no mask hides.
        batches: The lengths of the kept dimensions.
    """

    __slots__ = ("_out_as_given", "batches", "call", "columns", "out", "selection", "views", "weights")

    def __init__(
        self,
        columns: list[Operand],
        weights: Any,
        axis: Any,
        where: Any,
        out: Any,
        device: Any,
        threads: int | None,
    ) -> None:
        operands = columns.copy()
        if weights is not None:
            operands.append(Operand("weights", weights, _core.weight_dtypes, masked=True))
        shape = _common_shape(operands)
        kept = [] if axis is None else _kept_dimensions(axis, len(shape))
        views = [_moved_first(kept, operand.view) for operand in operands]
        nulls = [_moved_first(kept, mask) for operand in operands for mask in operand.nulls]
        chosen = None
        if where is not None:
            condition = Operand("where", where, only_bool, masked=True)
            chosen = _moved_first(kept, broadcast(condition, shape))
            nulls += [_moved_first(kept, stretched(mask, shape)) for mask in condition.nulls]
            operands.append(condition)

        self.columns = columns
        self.weights = None if weights is None else views.pop()
        self.views = views
        self.selection = _core.Selection(chosen, nulls)
        self.batches = [shape[dimension] for dimension in kept]
        self._out_as_given = out
        self.out = None if out is None else output("out", out)
        self.call = Call(operands if self.out is None else [*operands, self.out], device, threads)

    def check_size(self, bins: Sequence[int]) -> None:
        """Refuse a result too large to hold, before its edges or totals are made."""
        _core.histogram_shape(self.batches, bins)

    def result_dtype(self, *, wide_counts: bool, wide_sums: bool) -> np.dtype[Any]:
        """The contract's dtype, or where it is wide, the one of float64 precision."""
        if self.weights is None:
            return _result_dtype(DType.float64 if wide_counts else DType.int64)
        sums = _core.sum_dtype(self.weights.dtype)
        return _result_dtype(_WIDER.get(sums, sums) if wide_sums else sums)

    def histogram(self, axes: Sequence[Edges], dtype: np.dtype[Any]) -> Any:
        """The totals on an axis for each column."""
        coordinates = [
            (view, axis._axis_for(column.array.dtype))
            for view, axis, column in zip(self.views, axes, self.columns, strict=True)
        ]
        return self._run(_core.histogramdd, [coordinates], [len(axis) for axis in axes], dtype)

    def edges(self, axis: Edges) -> Any:
        """A copy of the caller's library and on the caller's device."""
        home = self.call.home
        if home.on_host or not home.library.stream_ordered or axis.edges.dtype.kind in "mM":
            return self.call.from_host(axis.edges, "edges")
        return axis._edges_beside(home.library, home.array, self.call.queue)

    def bincount(self, length: int, dtype: np.dtype[Any]) -> Any:
        self.check_size([max(length, 1)])
        return self._run(_core.bincount, [self.views[0], length], [length], dtype)

    def _run(
        self, operation: Callable[..., Event], inputs: list[Any], bins: list[int], dtype: np.dtype[Any]
    ) -> Any:
        shape = (*self.batches, *bins)
        if self.out is None:
            totals, view = self.call.empty(shape, dtype)
        else:
            totals, view = self._out_as_given, self.out.view
            if view.shape != shape:
                raise bad_value("out", f"shape {shape}", str(view.shape))
            self.out.library.mark_written(totals)
        adding = self.out is not None
        done = operation(
            self.call.queue, *inputs, view, adding, (), self.weights, self.selection, len(self.batches)
        )
        if self.weights is not None and view.dtype in (DType.int64, DType.uint64):
            done.wait()  # a sum that does not fit is found on the device
        else:
            self.call.finish(done)
        return totals


@functools.cache
def _result_dtype(dtype: DType) -> np.dtype[Any]:
    return np.dtype(dtype.name)


def _common_shape(operands: list[Operand]) -> tuple[int, ...]:
    shape = operands[0].view.shape
    for other in operands[1:]:
        if other.view.shape != shape:
            raise bad_value(
                other.name, f"the same shape as {operands[0].name}, {shape}", str(other.view.shape)
            )
    return shape


def _kept_dimensions(axis: Any, ndim: int) -> list[int]:
    try:
        named = [operator.index(each) for each in (axis if isinstance(axis, tuple | list) else [axis])]
    except TypeError:
        raise bad_type("axis", "an integer or a tuple of integers", repr(axis)) from None
    if not all(-ndim <= each < ndim for each in named):
        raise np.exceptions.AxisError(f"axis: expected dimensions of a {ndim}-D array, found {axis!r}")
    reduced = {each % ndim for each in named}
    if len(reduced) < len(named):
        raise bad_value("axis", "each dimension at most once", repr(axis))
    return [dimension for dimension in range(ndim) if dimension not in reduced]


def _moved_first(kept: list[int], view: ArrayView) -> ArrayView:
    if not kept:
        return view
    shape, strides = view.shape, view.strides
    order = kept + [dimension for dimension in range(len(shape)) if dimension not in kept]
    return view.restrided([shape[i] for i in order], [strides[i] for i in order])
