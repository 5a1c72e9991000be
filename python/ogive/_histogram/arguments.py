"""The array arguments of the histogram functions and of `Histogram.fill`, as views for C++."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ogive import _core
from ogive._arrays.call import Call, Operand, broadcast, broadcast_view, can_broadcast, output, table_columns
from ogive._axes.axes import Edges
from ogive._core import ArrayView, DType, Event
from ogive._errors import bad_type, bad_value
from ogive._histogram.exact_sums import PartialSums

_WIDER = {DType.float32: DType.float64, DType.complex64: DType.complex128}


def samples_operand(name: str, array: Any) -> Operand:
    return Operand(name, array, _core.histogram_dtypes, masked=True)


def _mask_dtypes() -> list[DType]:
    return [DType.bool, DType.uint8]


def _where_operand(where: Any) -> Operand:
    """`where` as bools. An 8-bit mask, as OpenCV has them, is read in place: any value but 0 is true."""
    condition = Operand("where", where, _mask_dtypes, masked=True)
    if condition.view.dtype is DType.uint8:
        condition.view = condition.library.view(condition.array, DType.bool)
    return condition


def _mask_for_channels(condition: Operand, shape: tuple[int, ...]) -> None:
    """Gives the (H, W) mask of (H, W, C) images a last dimension, unless it broadcasts without one."""
    own = condition.view.shape
    if len(own) >= 2 and own == shape[-len(own) - 1 : -1] and not can_broadcast(own, shape):
        condition.view, *condition.nulls = (
            view.restrided((*own, 1), (*view.strides, 0)) for view in (condition.view, *condition.nulls)
        )


class HistogramArguments:
    """The arrays of one call of a histogram function or `bincount`, with methods that run the call.

    Attributes:
        columns: The samples for each axis, as they were given.
        views: A view of each column, with the batch dimensions (those that `axis=` does not reduce) first.
        selection: The samples where `where` is true and no argument is masked.
        batches: The lengths of the batch dimensions.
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
            condition = _where_operand(where)
            _mask_for_channels(condition, shape)
            chosen = _moved_first(kept, broadcast(condition, shape))
            nulls += [_moved_first(kept, broadcast_view(mask, shape)) for mask in condition.nulls]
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
        """The dtype of the totals. `wide_counts` makes counts float64, and `wide_sums` float sums 64-bit."""
        if self.weights is None:
            return _result_dtype(DType.float64 if wide_counts else DType.int64)
        sums = _core.sum_dtype(self.weights.dtype)
        return _result_dtype(_WIDER.get(sums, sums) if wide_sums else sums)

    def histogram(self, axes: Sequence[Edges], dtype: np.dtype[Any]) -> Any:
        """The totals, given an axis for each column."""
        return self._run(_core.histogramdd, [self._coordinates(axes)], [len(axis) for axis in axes], dtype)

    def partial_sums(self, axes: Sequence[Edges]) -> PartialSums:
        """The same sums of weights, unrounded and on the host."""
        shape = (*self.batches, *map(len, axes))
        is_complex = self.weights is not None and self.weights.dtype in (DType.complex64, DType.complex128)
        accumulator = _core.Accumulator(self.call.queue, shape, is_complex)
        accumulator.add(self._coordinates(axes), self.weights, self.selection, len(self.batches))
        return PartialSums.of(shape, accumulator)

    def _coordinates(self, axes: Sequence[Edges]) -> list[tuple[ArrayView, _core.Axis]]:
        return [
            (view, axis._axis_for(column.array.dtype))
            for view, axis, column in zip(self.views, axes, self.columns, strict=True)
        ]

    def edges(self, axis: Edges) -> Any:
        """A copy of the edges, in the caller's library and on the caller's device."""
        primary = self.call.primary
        if primary.on_host or not primary.library.stream_ordered or axis.edges.dtype.kind in "mM":
            return self.call.from_host(axis.edges, "edges")
        return axis._edges_on_device(primary.library, primary.array, self.call.queue)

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
            done.wait()  # the device detects an overflow, and waiting raises it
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


class FillArguments:
    """The arrays of one `Histogram.fill`, with a column of samples for each of `dimensions` axes.

    Attributes:
        operands: Every array, for choosing where the work runs.
        nulls: The masks of all those arrays.
    """

    __slots__ = ("columns", "nulls", "operands", "weights", "where")

    def __init__(self, samples: Sequence[Any], dimensions: int, weights: Any, where: Any) -> None:
        factors = None if weights is None else Operand("weights", weights, _core.weight_dtypes, masked=True)
        condition = None if where is None else _where_operand(where)
        others = [operand for operand in (factors, condition) if operand is not None]
        self.columns = _columns(samples, dimensions, others)
        self.operands = self.columns + others

        shape = self.columns[0].view.shape
        for column in self.columns[1:]:
            _require_shape(column, shape, self.columns[0].name)
        if factors is not None and factors.view.shape:
            _require_shape(factors, shape, "the samples")
        self.weights = None if factors is None else broadcast(factors, shape)
        self.where = None if condition is None else broadcast(condition, shape)
        self.nulls = [broadcast_view(mask, shape) for operand in self.operands for mask in operand.nulls]


def _columns(samples: Sequence[Any], dimensions: int, others: list[Operand]) -> list[Operand]:
    if len(samples) not in (1, dimensions):
        expected = "one array" if dimensions == 1 else f"{dimensions} columns or one (n, {dimensions}) array"
        raise bad_type("samples", expected, f"{len(samples)} arguments")
    if len(samples) > 1:
        return [samples_operand(f"samples[{i}]", column) for i, column in enumerate(samples)]
    if dimensions > 1 and (columns := table_columns("samples", samples[0], _core.histogram_dtypes)):
        if len(columns) != dimensions:
            _refuse_shape(dimensions, (*columns[0].view.shape, len(columns)))
        return columns
    array = samples_operand("samples", samples[0])
    shape = array.view.shape
    # With one axis, an (n, 1) array is taken as a column only if the weights or `where` have shape (n,).
    is_column = shape[1:] == (1,) and any(other.view.shape == shape[:1] for other in others)
    if is_column if dimensions == 1 else len(shape) > 1 and shape[-1] == dimensions:
        return [array.column(i) for i in range(dimensions)]
    if dimensions > 1:
        _refuse_shape(dimensions, shape)
    return [array]


def _refuse_shape(dimensions: int, shape: tuple[int, ...]) -> NoReturn:
    raise bad_value("samples", f"{dimensions} columns or one (n, {dimensions}) array", f"shape {shape}")


def _require_shape(operand: Operand, shape: tuple[int, ...], of: str) -> None:
    if operand.view.shape != shape:
        raise bad_value(operand.name, f"the shape of {of}, {shape}", str(operand.view.shape))
